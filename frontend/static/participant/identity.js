// Remembers the session without cookies: in the address, and in local storage where that is allowed.

import { tokenInAddress } from "./address.js";
import { forGood } from "./storage.js";

/** An open link, where only this browser's memory tells one person from the next. */
export const namesNobody = "namesNobody" in document.querySelector("main").dataset;

export let token = tokenInAddress() ?? forGood.recall("token");

/** Someone else has begun in this browser since, so this page may have been reached with Back. */
const overtaken = () => namesNobody && Boolean(token) && (forGood.recall("token") ?? token) !== token;

/** The session came from this browser's memory or history, so it may be someone else's. */
export let inherited = (namesNobody && Boolean(token) && !tokenInAddress()) || overtaken();

const bareAddress = () => location.pathname + location.search;

/** The session is this person's. */
export function claim(value = token) {
  [token, inherited] = [value, false];
  history.replaceState(null, "", `#${new URLSearchParams({ token })}`);
  forGood.store("token", token);
}

export function inherit(value) {
  [token, inherited] = [value, true];
  history.replaceState(null, "", bareAddress());
}

/** Makes way for another person. The last one's session stays in reach until this one has consented. */
export function startAfresh() {
  [token, inherited] = [null, false];
  history.replaceState({ visit: history.state?.visit ?? nonce() }, "", bareAddress());
}

export function forgetSession() {
  startAfresh();
  forGood.erase("token");
  forGood.erase("visit");
}

export function nonce() {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** The same across reloads, so that a consent whose reply was lost starts no second session. */
export function visit() {
  const value = history.state?.visit ?? forGood.recall("visit") ?? nonce();
  history.replaceState({ ...history.state, visit: value }, "");
  forGood.store("visit", value);
  return value;
}

addEventListener("pageshow", ({ persisted }) => {
  if (persisted && overtaken()) location.reload();
});

addEventListener("hashchange", () => {
  if ((tokenInAddress() ?? token) !== token) location.reload();
  else if (token && !inherited) claim();
});
