// Sends a request until the server answers it. Every request is safe to repeat.

import { token } from "./identity.js";
import { text } from "./texts.js";

const SLOW_MS = 2500;
const TIMEOUT_MS = 10_000;
const LONGEST_TIMEOUT_MS = 40_000;
const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 4000;

const notice = document.getElementById("connection");
let serverOffsetS = Date.now() / 1000 - performance.now() / 1000;

/** The server's clock, which decides deadlines whatever the participant's own clock says. */
export const serverNowS = () => serverOffsetS + performance.now() / 1000;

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
      signal: abort.signal,
    });
    const serverTimeS = Number(response.headers.get("X-Server-Time"));
    if (serverTimeS) serverOffsetS = serverTimeS - performance.now() / 1000;
    const reply = await response.json();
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

function announce(message) {
  if (notice.textContent !== message) notice.textContent = message;
}

export const requestQuietly = (path, body) => persist(path, body, () => {});

/** Tells the participant about any trouble, and `onOutage` how many seconds it lasted. */
export async function request(path, body, onOutage) {
  const startedAt = performance.now();
  const slow = setTimeout(() => announce(text("waiting")), SLOW_MS);
  let failed = false;
  try {
    return await persist(path, body, (trouble) => {
      failed = true;
      clearTimeout(slow);
      announce(text(trouble));
    });
  } finally {
    clearTimeout(slow);
    announce("");
    if (failed) onOutage((performance.now() - startedAt) / 1000);
  }
}
