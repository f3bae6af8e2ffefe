// Remembers the session without cookies: in the address, and in local storage where that is allowed.

import { main } from "./dom.js";

export const link = main.dataset.link;
export const query = Object.fromEntries(new URLSearchParams(location.search));

// The query is part of the key: it may name someone other than the last person to use this browser.
function withStorage(name, use) {
  try {
    return use(localStorage, `attention-mnist:${link}${location.search}:${name}`);
  } catch {
    return null; // blocked, as in a marketplace's frame
  }
}

const recall = (name) => withStorage(name, (storage, key) => storage.getItem(key));
const store = (name, value) => withStorage(name, (storage, key) => storage.setItem(key, value));
const erase = (name) => withStorage(name, (storage, key) => storage.removeItem(key));
const tokenInAddress = () => new URLSearchParams(location.hash.slice(1)).get("token")?.match(/^[!-~]+$/)?.[0];

export let token = tokenInAddress() ?? recall("token");

export function keepToken(value) {
  token = value;
  history.replaceState(history.state, "", `#${new URLSearchParams({ token })}`);
  store("token", token);
}

export function forgetSession() {
  token = null;
  history.replaceState(null, "", location.pathname + location.search);
  erase("token");
  erase("visit");
}

export function nonce() {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** The same across reloads, so that a consent whose reply was lost starts no second session. */
export function visit() {
  const value = history.state?.visit ?? recall("visit") ?? nonce();
  history.replaceState({ visit: value }, "");
  store("visit", value);
  return value;
}

addEventListener("hashchange", () => {
  if ((tokenInAddress() ?? token) !== token) location.reload();
  else if (token) keepToken(token);
});
