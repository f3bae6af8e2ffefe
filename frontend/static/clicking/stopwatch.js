// One trial's times, from the browser's monotonic clock. A time whose start this page did not see is left out.

import { nowS } from "../participant/clock.js";

const seconds = (from, to) =>
  from === undefined ? undefined : Math.max(0, Math.round((to - from) * 10)) / 10_000;

export class Stopwatch {
  /** Call in the frame that first paints the image. */
  start() {
    this.startedAt = performance.now();
  }

  /** After a reload, the server knows when that was. */
  resume(paintedAtS) {
    this.startedAt ??= performance.now() - (nowS() - paintedAtS) * 1000;
  }

  sinceStart(at = performance.now()) {
    return seconds(this.startedAt, at);
  }

  /** Call in the frame that paints a step. `waitS` is missing after a reload or another tab's step. */
  painted(waitS) {
    const unbroken = waitS !== undefined;
    this.waitS = unbroken ? seconds(0, waitS * 1000) : undefined;
    this.paintedAt = unbroken ? performance.now() : undefined;
    if (!unbroken) this.clickedAt = undefined;
  }

  click(at) {
    const duration_s = seconds(this.clickedAt, at);
    this.clickedAt = at;
    const time_to_click_s = seconds(this.paintedAt, at);
    return { time_s: this.sinceStart(at), duration_s, time_to_click_s, wait_s: this.waitS };
  }

  choice(at) {
    return { time_to_choose_s: seconds(this.paintedAt, at), wait_s: this.waitS };
  }
}
