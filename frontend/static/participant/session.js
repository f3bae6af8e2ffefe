// Keeps the page at the server's state. Requests go one at a time, so replies never overtake each other.

import { Refusal, request } from "./connection.js";
import { recordEvent } from "./events.js";
import { forgetSession, keepToken, link, query, token } from "./identity.js";

let state = null;
let screen = null;
let queue = Promise.resolve();
let pending = 0;
let outageReport = null;

async function ask(path, body) {
  const reply = await request(
    path,
    body,
    (durationS) => (outageReport = recordEvent("offline", state, durationS)),
  );
  if (!outageReport || reply.result?.status !== "timed_out") return reply;
  // Once the server has heard of the outage, it no longer puts the missed deadline down to the participant.
  await outageReport;
  outageReport = null;
  return ask("state");
}

const position = ({ stage, trials_done, trial, check_attempts, withdrawn }) =>
  [stage, trials_done, trial?.episode, trial?.step, check_attempts, withdrawn].join();

/** `waitS` is given only when this page's own step led to the state, so that its times can be trusted. */
function adopt(next, waitS) {
  state = next;
  if (next.token) keepToken(next.token);
  screen.show(next, waitS);
}

function enqueue(work) {
  pending++;
  queue = queue
    .then(work)
    .catch((error) => (error instanceof Refusal ? screen.refuse(error, state) : reportError(error)))
    .finally(() => pending--);
  return queue;
}

async function storedSession() {
  try {
    return { ...(await ask("state")), token };
  } catch (error) {
    if (error.code !== "unknown_token") throw error;
    forgetSession();
    return null;
  }
}

async function locate() {
  return (token && (await storedSession())) || ask("arrive", { link, query });
}

export function send(path, body = {}) {
  const sentAt = performance.now();
  return enqueue(async () => {
    try {
      adopt(await ask(path, body), (performance.now() - sentAt) / 1000);
    } catch (error) {
      if (error.code !== "out_of_order") throw error;
      adopt(await locate());
    }
  });
}

/** A page's main step. Further presses are ignored until it is answered. */
export function step(path, makeBody) {
  let sending = false;
  return async () => {
    if (sending) return;
    sending = true;
    await send(path, makeBody());
    sending = false;
  };
}

export const advance = ({ stage, trials_done, check_attempts }) =>
  step("advance", () => ({ stage, trials_done, check_attempts }));

/** Catches up with a deadline or another tab, and leaves the page alone if nothing has moved. */
export function refresh() {
  if (!token || pending) return;
  enqueue(async () => {
    const next = await ask("state");
    if (!state || position(next) !== position(state)) adopt(next);
  });
}

export function arrive() {
  return enqueue(async () => {
    adopt(await locate());
    recordEvent("reload", state);
  });
}

export function start(pages) {
  screen = pages;
  let hidden = null;
  document.addEventListener("visibilitychange", () => {
    if (document.hidden) {
      hidden = { at: performance.now(), state };
      return;
    }
    if (hidden) recordEvent("hidden", hidden.state, (performance.now() - hidden.at) / 1000);
    hidden = null;
    refresh();
  });
  addEventListener("offline", refresh);
  arrive();
}
