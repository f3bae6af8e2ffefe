// Warns before the idle limit, and notices it passing.

import { secondsLeft } from "./clock.js";
import { refresh } from "./session.js";
import { text, timeLeft } from "./texts.js";

const LONGEST_WARNING_S = 300;

const notice = document.getElementById("idle");
const [words, timer] = notice.children;
let ticker = null;

function tick(warningS) {
  const leftS = secondsLeft();
  const message = leftS > warningS ? "" : text(leftS ? "idle_warning" : "idle_passed");
  notice.hidden = !message;
  document.body.classList.toggle("idle", !notice.hidden);
  if (words.textContent !== message) words.textContent = message;
  timer.textContent = message && leftS ? timeLeft(leftS) : "";
  if (!leftS) refresh();
}

/** A trial has a clock of its own. */
export function watchIdleLimit(state) {
  clearInterval(ticker);
  notice.hidden = true;
  document.body.classList.remove("idle");
  if (!state?.expires_at_s) return;
  ticker = setInterval(tick, 1000, Math.min(LONGEST_WARNING_S, state.terms.idle_limit_s / 2));
}
