// The task: click, choose, Next.

import { secondsLeft } from "../participant/clock.js";
import { el, main, showPage } from "../participant/dom.js";
import { sessionBar } from "../participant/leave.js";
import { refresh, send } from "../participant/session.js";
import { text, timeLeft } from "../participant/texts.js";
import { ClassButtons } from "./classes.js";
import { handleKey, usingKeyboard } from "./keyboard.js";
import { Picture } from "./picture.js";
import { Stopwatch } from "./stopwatch.js";

const HURRY_S = 30;
const PROMPTS = [
  "prompt_click",
  "prompt_click_fixed",
  "prompt_choose",
  "prompt_keep_typing",
  "prompt_next",
  "prompt_last",
];
const GUIDES = [
  "guide_click",
  "guide_choose",
  "guide_next",
  "guide_click_again",
  "guide_change",
  "guide_go_on",
];

let view = null;
let frame = null;
let pointerMoves = 0;

addEventListener("pointermove", () => pointerMoves++);
addEventListener("keydown", (event) => view && handleKey(view, event));

export function showTrial(state, waitS) {
  // Drawing in the frame's own callback starts the stopwatch with the paint, even in a tab that was hidden.
  cancelAnimationFrame(frame);
  frame = requestAnimationFrame(() => {
    if (view?.trial.number !== state.trial.number) {
      closeTrial();
      view = new TrialView(state);
    }
    view.show(state.trial, waitS);
  });
}

export function closeTrial() {
  cancelAnimationFrame(frame);
  clearInterval(view?.ticker);
  view = null;
}

const stepsTaken = (trial) => trial.episode * 2 + (trial.step === "choose");

class TrialView {
  constructor({ stage, trial, trials_done, trials_planned }) {
    this.trial = trial;
    this.guided = stage === "practice";
    this.stopwatch = new Stopwatch();
    this.picture = this.makePicture();
    this.classes = new ClassButtons(trial.classes, {
      onChange: () => this.invite(),
      onTooEarly: () => this.nudge(),
    });
    const title = this.guided
      ? text("practice_title")
      : text("trial_title", { number: trials_done + 1, trials: trials_planned });
    this.timeLeft = el("span", { class: "time-left", role: "timer" });
    this.element = el("div", { class: `card task ${this.guided ? "guided" : ""}` }, this.makeParts());
    const keys = el("p", { class: "keys-help muted small", id: "keys-help" }, text("keyboard_help"));
    showPage(stage, sessionBar(el("h1", {}, title), this.timeLeft), this.element, keys);
    this.ticker = setInterval(() => this.tick(), 500);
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

  makeParts() {
    this.count = el("span");
    this.pips = Array.from({ length: this.trial.episodes }, () => el("i"));
    // All prompts lie in one grid cell, so that the canvas never moves when the words change.
    const keys = this.guided ? [...GUIDES, ...PROMPTS] : PROMPTS;
    this.prompts = new Map(keys.map((key) => [key, el("span", {}, text(key))]));
    this.prompt = el("p", { class: "prompt", "aria-live": "polite" }, [...this.prompts.values()]);
    const next = {
      type: "button",
      class: "primary",
      "data-action": "next",
      onclick: (event) => this.next(event),
    };
    this.nextButton = el("button", next, text("next"));
    const pips = el("span", { class: "pips", "aria-hidden": "true" }, this.pips);
    return [
      this.prompt,
      this.picture.element,
      this.classes.element,
      el("div", { class: "task-foot" }, el("div", { class: "episodes" }, this.count, pips), this.nextButton),
    ];
  }

  show(trial, waitS) {
    const skipped = stepsTaken(trial) > stepsTaken(this.trial) + 1; // another tab was ahead
    const [row, col] = trial.clicks.at(-1) ?? [Math.floor(trial.rows / 2), Math.floor(trial.cols / 2)];
    this.trial = trial;
    this.cursor = { row, col };
    this.picture.draw(trial.canvas);
    this.picture.outline(trial.patches);
    this.classes.select(trial.selected ?? []);
    this.count.textContent = text("episode_count", { episode: trial.episode, episodes: trial.episodes });
    this.pips.forEach((pip, index) => {
      pip.className = index + 1 < trial.episode ? "past" : index + 1 === trial.episode ? "now" : "";
    });
    Object.assign(this.element.dataset, { trial: trial.number, episode: trial.episode });
    main.querySelector(".problem")?.remove();
    this.enter(trial.step);
    this.tick();
    if (!document.querySelector("dialog[open]")) this.picture.canvas.focus({ preventScroll: true });
    // With many classes or a low window, reaching Next has scrolled the canvas away.
    if (trial.step === "click") this.picture.element.scrollIntoView({ block: "nearest" });
    this.stopwatch.painted(skipped ? undefined : waitS);
  }

  /** `step` is "click", "choose", or "wait" while the server answers. */
  enter(step) {
    this.step = this.element.dataset.step = step;
    this.pressed = false;
    this.classes.enable(step === "choose");
    this.invite();
    this.showAim();
  }

  invite() {
    const ready = this.step === "choose" && this.classes.chosen.length > 0;
    this.nextButton.setAttribute("aria-disabled", !ready);
    if (this.step === "wait") return;
    const due = this.classes.undecided
      ? "prompt_keep_typing"
      : (this.guided && this.guideKey(ready)) || this.promptKey(ready);
    for (const [key, prompt] of this.prompts) prompt.classList.toggle("due", key === due);
  }

  promptKey(ready) {
    const { fixed_cell, episode, episodes } = this.trial;
    if (this.step === "click") return fixed_cell ? "prompt_click_fixed" : "prompt_click";
    if (!ready) return "prompt_choose";
    return episode === episodes ? "prompt_last" : "prompt_next";
  }

  guideKey(ready) {
    const { fixed_cell, episode } = this.trial;
    if (this.step === "click")
      return !fixed_cell && ["guide_click", "guide_click_again", "guide_go_on"][episode - 1];
    if (episode === 1) return ready ? "guide_next" : "guide_choose";
    return episode === 2 && ready && "guide_change";
  }

  /** Points back to the prompt after a step out of turn. */
  nudge() {
    if (this.step === "wait") return;
    this.prompt.animate({ backgroundColor: ["#ffe2a0", "#ffe2a0", "#ffe2a000"] }, 900);
  }

  showAim() {
    this.element.classList.toggle("by-keyboard", usingKeyboard());
    if (this.step === "wait") return; // the frame stays where the click landed
    const hovered = this.hovered && this.picture.cellAt(this.picture.pointAt(this.hovered));
    this.aimAt(usingKeyboard() ? this.cursor : hovered);
  }

  aimAt(cell) {
    const { aim, fixed_patch } = this.trial;
    const patch = fixed_patch ?? (cell && aim.map((edge, side) => edge + (side % 2 ? cell.col : cell.row)));
    this.picture.mark(this.step === "click" && patch);
  }

  /** A mouse counts as it goes down. A finger or pen counts as it lifts, since it may be starting to scroll. */
  point(event) {
    if (!event.isPrimary || event.button !== 0) return;
    const pointer = ["touch", "pen"].includes(event.pointerType) ? event.pointerType : "mouse";
    if (event.type === "pointerdown") {
      this.pressed = this.step === "click";
      if (!this.pressed) this.nudge();
      if (pointer !== "mouse") return;
    }
    if (this.pressed) this.click(this.picture.pointAt(event), pointer, event);
  }

  click(point, pointer, event) {
    this.aimAt(this.picture.cellAt(point));
    this.submit("click", {
      ...point,
      ...this.stopwatch.click(event.timeStamp),
      pointer,
      pointer_moves: pointerMoves,
      trusted: event.isTrusted,
      pixel_ratio: devicePixelRatio,
      shown_width_px: this.picture.canvas.getBoundingClientRect().width,
    });
    pointerMoves = 0;
  }

  next(event) {
    const classes = this.classes.chosen;
    if (this.step !== "choose" || !classes.length) return this.nudge();
    this.submit("choose", { classes, ...this.stopwatch.choice(event.timeStamp) });
  }

  submit(path, body) {
    send(path, { trial: this.trial.number, episode: this.trial.episode, ...body });
    this.enter("wait");
  }

  tick() {
    const leftS = secondsLeft();
    if (leftS === Infinity) return;
    this.timeLeft.textContent = timeLeft(leftS);
    this.timeLeft.classList.toggle("hurry", leftS <= HURRY_S);
    if (leftS === 0) refresh();
  }
}
