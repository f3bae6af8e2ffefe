// Sends a request until the server answers it. Every request is safe to repeat.

import { secondsLeft, setServerTime } from "./clock.js";
import { token } from "./identity.js";
import { text } from "./texts.js";
import { unsentWish } from "./unsent.js";

const SLOW_MS = 2500;
const TIMEOUT_MS = 10_000;
const LONGEST_TIMEOUT_MS = 40_000;
const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 4000;
const PARTING = ["decline", "stop", "withdraw"]; // the tab may be closed straight after these

const notice = document.getElementById("connection");

export class Refusal extends Error {
  constructor({ error, message }) {
    super(message);
    this.code = error;
  }
}

async function attempt(path, body, timeoutMs) {
  const abort = new AbortController();
  const timer = setTimeout(() => abort.abort(), timeoutMs);
  try {
    const response = await fetch(`/api/${path}`, {
      method: body ? "POST" : "GET",
      headers: { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) },
      body: body && JSON.stringify(body),
      cache: "no-store",
      keepalive: PARTING.includes(path),
      signal: abort.signal,
    });
    const serverTimeS = Number(response.headers.get("X-Server-Time"));
    if (serverTimeS) setServerTime(serverTimeS);
    const isPicture = response.ok && path.endsWith(".png");
    const reply = await (isPicture ? response.blob() : response.json());
    return response.status >= 500 ? { trouble: "server_unavailable" } : { ok: response.ok, reply };
  } catch {
    return { trouble: "reconnecting" }; // no network, no answer in time, or a proxy's own error page
  } finally {
    clearTimeout(timer);
  }
}

function pause(failures) {
  // Jitter keeps a crowd from returning to a restarted server all at once.
  const ms = Math.min(FIRST_PAUSE_MS * 2 ** failures, LONGEST_PAUSE_MS) * (0.5 + Math.random() / 2);
  return new Promise((resolve) => {
    setTimeout(resolve, ms);
    window.ononline = resolve;
  });
}

async function persist(path, body, onTrouble) {
  for (let failures = 0; ; failures++) {
    const timeoutMs = Math.min(TIMEOUT_MS * (failures + 1), LONGEST_TIMEOUT_MS);
    const { trouble, ok, reply } = await attempt(path, body, timeoutMs);
    if (ok) return reply;
    if (!trouble) throw new Refusal(reply);
    onTrouble(trouble);
    await pause(failures);
  }
}

/** "You will go on from this step" holds only while there is time left, and the person means to go on. */
function announce(trouble) {
  let key = trouble;
  if (trouble && unsentWish()) key = `unsent_${unsentWish()}`;
  else if (trouble && !secondsLeft()) key = "reconnecting_late";
  const message = key ? text(key) : "";
  if (notice.textContent !== message) notice.textContent = message;
}

export const requestQuietly = (path, body) => persist(path, body, () => {});

/** For the one request that a repeat would count twice. */
export const requestOnce = (path, body) => attempt(path, body, TIMEOUT_MS);

/** Tells the participant about any trouble, and `onOutage` how many seconds it lasted. */
export async function request(path, body, onOutage) {
  const startedAt = performance.now();
  let trouble = null;
  const update = () => announce(trouble ?? (performance.now() - startedAt >= SLOW_MS && "waiting"));
  const ticker = setInterval(update, 500);
  try {
    return await persist(path, body, (latest) => {
      trouble = latest;
      update();
    });
  } finally {
    clearInterval(ticker);
    announce(null);
    if (trouble) onOutage((performance.now() - startedAt) / 1000);
  }
}

export const requestPicture = async (path) => createImageBitmap(await request(path, undefined, () => {}));
