// Keeps the page at the server's state. Requests go one at a time, so replies never overtake each other.

import { link, query } from "./address.js";
import { setDeadline } from "./clock.js";
import { Refusal, request, requestQuietly } from "./connection.js";
import { claim, forgetSession, inherit, inherited, namesNobody, nonce, token } from "./identity.js";
import { forgetDraft, keepWish, unsentWish, wishHeard } from "./unsent.js";

const RECORDED_STAGES = ["instructions", "practice", "trial", "rest", "check", "questionnaire"];

/**
 * The task's part of the page: `showTrial(state, waitS)`, `closeTrial()`, `howToPlay(terms)`, and
 * `review(result, note, score)`, which gives the elements that show an ended trial, or null for just its score.
 * No request is sent until a promise from `showTrial` has settled. A task may also have `position(trial)`, which
 * leaves out what differs between replies at one step, and `pages`, which replace ours by stage.
 */
export let task = null;

let state = null;
let screen = null;
let queue = Promise.resolve();
let pending = 0;
let outageReport = null;
let reported = Promise.resolve();

/** Records a reload, an outage or time away from the tab. */
function recordEvent(name, during, durationS) {
  if (!RECORDED_STAGES.includes(during?.stage)) return null;
  const events = [{ nonce: nonce(), name, trial: during.trial?.number, duration_s: durationS }];
  // A refused event is dropped: it is no reason to interrupt the task.
  reported = reported.then(() => requestQuietly("events", { events })).catch(console.warn);
  return reported;
}

async function ask(path, body) {
  const reply = await request(
    path,
    body,
    (durationS) => (outageReport = recordEvent("offline", state, durationS)),
  );
  // A consent form left open in an old tab leads into the session that this browser has had since.
  if (namesNobody && path === "consent" && reply.stage !== "instructions") inherit(reply.token);
  else if (reply.token) claim(reply.token);
  if (!outageReport || reply.result?.status !== "timed_out") return reply;
  // Once the server has heard of the outage, it no longer puts the missed deadline down to the participant.
  await outageReport;
  outageReport = null;
  return ask("state");
}

// A questionnaire that is still open stays on the screen, even if the session has ended behind it.
function position({ stage, questions, trials_done, trial, check_attempts, withdrawn }) {
  const inTrial = trial && (task.position?.(trial) ?? { ...trial, deadline_at_s: null });
  return questions ? "questions" : JSON.stringify([stage, trials_done, inTrial, check_attempts, withdrawn]);
}

function follow(next) {
  state = next;
  setDeadline(next ?? {});
}

/** `waitS` is given only when this page's own step led to the state, so that its times can be trusted. */
function adopt(next, waitS) {
  follow(next);
  return screen.show(next, waitS);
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
    const stored = await ask("state");
    if (!inherited) claim();
    return stored;
  } catch (error) {
    if (error.code !== "unknown_token") throw error;
    forgetSession();
    return null;
  }
}

async function sendWish(path) {
  try {
    return await ask(path, {});
  } finally {
    wishHeard(path);
  }
}

async function locate() {
  const found = (token && (await storedSession())) || (await ask("arrive", { link, query }));
  return unsentWish() ? sendWish(unsentWish()) : found;
}

export function send(path, body = {}) {
  const sentAt = performance.now();
  if (inherited) claim();
  return enqueue(async () => {
    try {
      await outageReport; // the server must know of it before this step ends the trial
      await adopt(await ask(path, body), (performance.now() - sentAt) / 1000);
    } catch (error) {
      if (error.code !== "out_of_order") throw error;
      await adopt(await locate());
    }
  });
}

/** `path` is "stop" or "withdraw". */
export function leave(path) {
  if (inherited) claim();
  keepWish(path);
  forgetDraft();
  enqueue(async () => adopt(await sendWish(path)));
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
    if (!state || position(next) !== position(state)) await adopt(next);
    else follow(next); // an outage of ours moves the deadline
  });
}

/** `settleWho` changes whose session this is, once the last one's requests are answered. */
export function arrive(settleWho) {
  return enqueue(async () => {
    settleWho?.();
    follow(null);
    await adopt(await locate());
    recordEvent("reload", state);
  });
}

export function start(pages, taskPage) {
  screen = pages;
  task = taskPage;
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
