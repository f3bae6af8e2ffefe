// The time left in a trial. It notices the deadline passing.

import { secondsLeft } from "./clock.js";
import { el } from "./dom.js";
import { refresh } from "./session.js";
import { timeLeft } from "./texts.js";

const HURRY_S = 30;

export class Countdown {
  /** While `sooner()` gives the seconds to a limit of the task's own, those are shown, and calmly. */
  constructor(sooner = () => undefined) {
    this.sooner = sooner;
    this.element = el("span", { class: "time-left", role: "timer" });
    this.ticker = setInterval(() => this.tick(), 250);
  }

  tick() {
    const [leftS, soonerS] = [secondsLeft(), this.sooner()];
    if (leftS === Infinity) return;
    const words = timeLeft(Math.min(leftS, Math.max(0, Math.ceil(soonerS ?? leftS))));
    if (this.element.textContent !== words) this.element.textContent = words;
    this.element.classList.toggle("hurry", soonerS === undefined && leftS <= HURRY_S);
    if (leftS === 0) refresh();
  }

  stop() {
    clearInterval(this.ticker);
  }
}
