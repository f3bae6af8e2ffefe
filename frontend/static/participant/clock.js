// The server's clock, which decides deadlines whatever the participant's own clock says.

let heard = null;
let deadlineAtS = null;

export function setServerTime(timeS) {
  heard = { timeS, steadyMs: performance.now(), wallMs: Date.now() };
}

// The steady clock stands still while a laptop sleeps, and the wall clock can be set back.
export const nowS = () =>
  heard.timeS + Math.max(performance.now() - heard.steadyMs, Date.now() - heard.wallMs) / 1000;

setServerTime(Date.now() / 1000);

/** The image's time limit or, between images, the idle limit. Once every image is done, nothing is at stake. */
export function setDeadline({ stage, trial, expires_at_s }) {
  deadlineAtS = stage === "questionnaire" ? null : (trial?.deadline_at_s ?? expires_at_s ?? null);
}

export const secondsLeft = () =>
  deadlineAtS === null ? Infinity : Math.max(0, Math.ceil(deadlineAtS - nowS()));
