// The server's clock, which decides deadlines whatever the participant's own clock says.

let offsetS = Date.now() / 1000 - performance.now() / 1000;
let deadlineAtS = null;

export function setServerTime(timeS) {
  offsetS = timeS - performance.now() / 1000;
}

/** The image's time limit or, between images, the idle limit. Once every image is done, nothing is at stake. */
export function setDeadline({ stage, trial, expires_at_s }) {
  deadlineAtS = stage === "questionnaire" ? null : (trial?.deadline_at_s ?? expires_at_s ?? null);
}

export const secondsLeft = () =>
  deadlineAtS === null ? Infinity : Math.max(0, Math.ceil(deadlineAtS - offsetS - performance.now() / 1000));
