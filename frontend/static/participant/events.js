// Records reloads, outages and time away from the tab, between consent and the session's end.

import { requestQuietly } from "./connection.js";
import { nonce } from "./identity.js";

const RECORDED_STAGES = ["instructions", "practice", "trial", "rest", "check", "questionnaire"];

let sent = Promise.resolve();

export function recordEvent(name, state, durationS) {
  if (!RECORDED_STAGES.includes(state?.stage)) return null;
  const events = [{ nonce: nonce(), name, trial: state.trial?.number, duration_s: durationS }];
  // A refused event is dropped: it is no reason to interrupt the task.
  sent = sent.then(() => requestQuietly("events", { events })).catch(console.warn);
  return sent;
}
