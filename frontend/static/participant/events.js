// Records reloads, outages and time away from the tab, between consent and the session's end.

import { requestQuietly } from "./connection.js";
import { nonce } from "./identity.js";

const RECORDED_STAGES = ["instructions", "practice", "trial", "rest", "check", "questionnaire"];
const MOST_PER_REQUEST = 50;

const unsent = [];
let sending = false;

export async function recordEvent(name, state, durationS) {
  if (!RECORDED_STAGES.includes(state?.stage)) return;
  unsent.push({ nonce: nonce(), name, trial: state.trial?.number, duration_s: durationS });
  if (sending) return;
  sending = true;
  while (unsent.length) {
    // A refused event is dropped: it is no reason to interrupt the task.
    await requestQuietly("events", { events: unsent.splice(0, MOST_PER_REQUEST) }).catch(console.warn);
  }
  sending = false;
}
