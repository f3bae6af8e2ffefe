// One trial on the page: click and choose until the looking ends, then describe and rate.

import { Countdown } from "../participant/countdown.js";
import { el, main, showPage } from "../participant/dom.js";
import { sessionBar } from "../participant/leave.js";
import { send } from "../participant/session.js";
import { text } from "../participant/texts.js";
import { forgetDraft } from "../participant/unsent.js";
import { ClassButtons } from "./classes.js";
import { Foot } from "./foot.js";
import { usingKeyboard } from "./keyboard.js";
import { Picture, showing } from "./picture.js";
import { Prompt } from "./prompt.js";
import { Description, Rating } from "./responses.js";
import { Stopwatch } from "./stopwatch.js";

const BLANK_S = 0.6; // after the time is up, so that a last click does not land on the next page
const RATING_PX = 50; // that a rating takes more than the classes or the description

let pointerMoves = 0;

addEventListener("pointermove", () => pointerMoves++);

export class TrialView {
  constructor({ stage, trial, trials_done, trials_planned }) {
    const { rules } = trial;
    const guided = stage === "practice";
    Object.assign(this, { trial, rules, unanswered: 0, stopwatch: new Stopwatch() });
    this.cursor = trial.clicks.at(-1) ?? [Math.floor(trial.rows / 2), Math.floor(trial.cols / 2)];
    this.element = el("div", { class: `card task ${guided ? "guided" : ""}` }, this.makeParts(guided));
    this.countdown = new Countdown(() => (this.isHidden && !this.isLooking ? undefined : this.viewingLeftS()));
    const title = guided
      ? text("practice_title")
      : text("trial_title", { number: trials_done + 1, trials: trials_planned });
    const help = [text("keyboard_help"), this.foot.sureButton && [" ", text("keyboard_help_sure")]];
    const keys = el("p", { class: "keys-help muted small", id: "keys-help" }, help);
    showPage(stage, sessionBar(el("h1", {}, title), this.countdown.element), this.element, keys);
    this.foot.show(trial); // it takes room
    if (trial.is_picture) this.picture.fitWindow(this.element, this.rating ? RATING_PX : 0);
  }

  makeParts(guided) {
    const { trial, rules } = this;
    const onChange = () => this.invite();
    this.prompt = new Prompt(rules, guided);
    this.picture = this.makePicture();
    if (rules.response === "classes") {
      this.classes = new ClassButtons(trial.classes, { onChange, onTooEarly: () => this.nudge() });
    }
    if (rules.response === "description") this.description = new Description(trial, onChange);
    if (rules.confidence_levels) this.rating = new Rating(rules.confidence_levels, onChange);
    this.foot = new Foot(trial, (...press) => this.next(...press));
    const parts = [this.prompt, this.picture, this.classes, this.description, this.rating, this.foot];
    return parts.map((part) => part?.element);
  }

  makePicture() {
    const hover = (event) => {
      this.hovered = event.type === "pointermove" && event.pointerType !== "touch" ? event : null;
      this.showAim();
    };
    return new Picture(this.trial, {
      tabindex: 0,
      role: "application",
      "aria-label": text("canvas_label"),
      "aria-describedby": "keys-help",
      onpointerdown: (event) => this.point(event),
      onpointerup: (event) => this.point(event),
      onpointermove: hover,
      onpointerleave: hover,
      onfocus: () => this.showAim(),
    });
  }

  close() {
    this.picture.leaveWindow();
    this.countdown.stop();
    clearTimeout(this.timer);
  }

  show(trial, layers, waitS) {
    const isFirst = !this.step;
    const moved = isFirst || trial.episode !== this.trial.episode || trial.step !== this.trial.step;
    const skipped = trial.clicks.length > this.clicks; // another tab was ahead
    this.trial = trial;
    // Until then, this page knows of steps that the view does not.
    if (!this.unanswered) [this.clicks, this.isWaiting] = [trial.clicks.length, false];
    if (moved) this.classes?.select(trial.selected);
    if (skipped) this.cursor = trial.clicks.at(-1);
    this.picture.draw(layers);
    this.picture.outline(showing(trial));
    this.foot.show(trial);
    Object.assign(this.element.dataset, { trial: trial.number, episode: trial.episode });
    main.querySelector(".problem")?.remove();
    if (trial.painted_at_s !== null) this.stopwatch.resume(trial.painted_at_s);
    else if (isFirst) this.begin(waitS);
    if (moved || waitS === undefined) this.stopwatch.painted(skipped ? undefined : waitS);
    this.watchTime();
  }

  /** The first paint. The server must hear of a timed one at once; of another, the first click tells it. */
  begin(waitS) {
    const isTimed = this.rules.limit === "time";
    if (isTimed || waitS !== undefined) this.stopwatch.start();
    if (isTimed) this.post("begin", {});
  }

  /** Undefined without a limit by time. */
  viewingLeftS(at) {
    return this.rules.limit === "time" ? this.rules.viewing_s - this.stopwatch.sinceStart(at) : undefined;
  }

  get isLooking() {
    return ["click", "end"].includes(this.trial.step);
  }

  /** Once the time is up, the image goes at once. The server hears of it after any clicks that wait. */
  watchTime() {
    const leftS = this.viewingLeftS();
    const untilS = [leftS, leftS + BLANK_S].find((seconds) => seconds > 0);
    clearTimeout(this.timer);
    if (untilS) this.timer = setTimeout(() => this.watchTime(), untilS * 1000);
    this.isHidden ||= this.trial.hidden || leftS <= 0;
    if (this.isHidden) this.picture.clear();
    this.countdown.tick();
    const isOver = this.isHidden && this.isLooking;
    this.enter(this.isWaiting || isOver ? "wait" : this.trial.step);
    if (isOver && !this.isWaiting && !untilS) this.stop();
  }

  /** `step` is the server's, or "wait" while it answers. */
  enter(step) {
    const isNew = step !== this.step;
    this.step = this.element.dataset.step = step;
    if (isNew) {
      this.pressed = false;
      this.classes?.enable(step === "choose");
      if (step !== "wait" && !document.querySelector("dialog[open]")) this.focus();
      if (step === "rate") this.openRating();
    }
    this.invite();
    this.showAim();
  }

  focus() {
    if (this.step === "describe") return this.description.box.focus();
    this.picture.canvas.focus({ preventScroll: true });
    // With many classes or a low window, reaching Next has scrolled the canvas away.
    if (this.step === "click") this.picture.element.scrollIntoView({ block: "nearest" });
  }

  openRating() {
    (this.classes ?? this.description).element.hidden = true;
    this.rating.open(this.trial.selected);
  }

  /** Whether Next can be pressed. */
  get isReady() {
    const { step, classes, description, rating } = this;
    if (step === "choose") return classes.chosen.length > 0;
    if (step === "rate") return rating.level > 0;
    const mayLeave = step === "click" ? !classes && this.rules.ending === "when_sure" : step !== "wait";
    return mayLeave && (description?.isReady ?? true);
  }

  invite() {
    const next = this.isReady;
    this.foot.enable({ next, sure: next && this.step === "choose" });
    if (this.step !== "wait") this.prompt.follow(this, next);
  }

  /** Points back to the prompt after a step out of turn. */
  nudge() {
    if (this.step !== "wait") this.prompt.flash();
  }

  showAim() {
    this.element.classList.toggle("by-keyboard", usingKeyboard());
    if (this.step === "wait" && !this.isHidden) return; // the frame stays where the click landed
    const hovered = this.hovered && this.picture.cellAt(this.picture.pointAt(this.hovered));
    this.aimAt(usingKeyboard() ? this.cursor : hovered);
  }

  aimAt(cell) {
    this.picture.mark(this.step === "click" && ((!this.clicks && this.trial.fixed_cell) || cell));
  }

  /** A mouse counts as it goes down. A finger or pen counts as it lifts, since it may be starting to scroll. */
  point(event) {
    if (!event.isPrimary || event.button !== 0) return;
    const pointer = ["touch", "pen"].includes(event.pointerType) ? event.pointerType : "mouse";
    const isDown = event.type === "pointerdown";
    if (isDown) {
      this.pressed = this.step === "click";
      if (!this.pressed) this.nudge();
    }
    if (this.pressed && isDown === (pointer === "mouse")) this.click(this.picture.pointAt(event), pointer, event);
  }

  /** Without classes, the next click need not wait for the answer to this one. */
  click(point, pointer, event) {
    if (this.viewingLeftS(event.timeStamp) < 0) return;
    this.cursor = (!this.clicks && this.trial.fixed_cell) || this.picture.cellAt(point);
    this.aimAt(this.cursor);
    this.clicks++;
    this.post("click", {
      episode: this.clicks,
      ...point,
      ...this.stopwatch.click(event.timeStamp),
      pointer,
      pointer_moves: pointerMoves,
      trusted: event.isTrusted,
      pixel_ratio: devicePixelRatio,
      shown_width_px: this.picture.canvas.getBoundingClientRect().width,
    });
    pointerMoves = 0;
    if (this.classes || this.clicks === this.trial.episodes) this.wait();
  }

  next(event, { sure = false } = {}) {
    const { step, trial, classes, description, stopwatch } = this;
    if (!this.isReady || (sure && step !== "choose")) return this.nudge();
    const viewed_s = stopwatch.sinceStart(event.timeStamp);
    if (step === "choose") {
      const ending = sure && this.foot.sureButton && { sure, viewed_s };
      const times = stopwatch.choice(event.timeStamp);
      this.post("choose", { episode: trial.episode, classes: classes.chosen, ...times, ...ending });
    } else if (step === "rate") this.post("rate", { confidence: this.rating.level });
    else if (description) this.describe(viewed_s);
    else return this.stop();
    this.wait();
  }

  async describe(viewed_s) {
    await this.post("describe", { description: this.description.words, viewed_s });
    forgetDraft();
  }

  stop() {
    this.post("stop-viewing", { viewed_s: this.stopwatch.sinceStart() });
    this.wait();
  }

  wait() {
    this.isWaiting = true;
    this.enter("wait");
  }

  /** Requests leave one at a time, in the order in which they are posted. */
  async post(path, body) {
    this.unanswered++;
    await send(path, { trial: this.trial.number, ...body });
    this.unanswered--;
  }
}
