// One scene: a question, Yes or No, the truth, and the next question.

import { Countdown } from "../participant/countdown.js";
import { el, main, showPage, showProblem } from "../participant/dom.js";
import { sessionBar } from "../participant/leave.js";
import { send } from "../participant/session.js";
import { text } from "../participant/texts.js";
import { Figure } from "./figure.js";
import { historyItems, verdict, yesOrNo } from "./history.js";
import { guide, termList } from "./instructions.js";

const DOUBLE_TAP_MS = 350;
const KEYS = { y: true, n: false };

let view = null;

/** The latest trial's number and figure. Its picture is sent once, and the review shows it again. */
export let latest = null;

addEventListener("keydown", (event) => {
  const answer = KEYS[event.key?.toLowerCase()];
  const isPlain = !(event.repeat || event.ctrlKey || event.metaKey || event.altKey);
  if (answer !== undefined && isPlain && !document.querySelector("dialog[open]")) view?.answer(answer, event);
});

export async function showTrial(state, waitS) {
  if (view?.number !== state.trial.number) {
    closeTrial();
    view = new SceneView(state);
  }
  const shown = view;
  if (!(await shown.figure.loaded)) showProblem(text("exam_picture_unreadable"));
  else if (shown === view) view.show(state.trial, waitS);
}

export function closeTrial() {
  view?.countdown.stop();
  view = null;
}

class SceneView {
  constructor({ stage, trial, trials_done, trials_planned }) {
    this.number = trial.number;
    this.figure = new Figure(trial.picture);
    this.terms = (trial.guide ?? guide).terms;
    latest = { number: this.number, figure: this.figure };
    const title =
      stage === "practice"
        ? text("practice_title")
        : text("trial_title", { number: trials_done + 1, trials: trials_planned });
    this.countdown = new Countdown();
    this.element = el("div", { class: "exam", "aria-busy": "true" }, this.figure.element, this.makeParts());
    document.body.classList.toggle("sitting", trial.sitting);
    showPage(stage, sessionBar(el("h1", {}, title), this.countdown.element), this.element);
  }

  makeParts() {
    const choice = (answer, key) => {
      const attributes = { type: "button", "aria-keyshortcuts": key, onclick: (event) => this.press(answer, event) };
      return el("button", attributes, yesOrNo(answer), el("kbd", { "aria-hidden": "true" }, key.toUpperCase()));
    };
    const folded = (key, content) => el("details", {}, el("summary", {}, text(key)), content);
    this.count = el("span", { class: "muted small" });
    this.question = el("span", { id: "question" });
    this.feedback = el("p", { id: "feedback", role: "status" });
    this.objects = el("ul", { class: "objects" });
    this.examples = el("div");
    this.history = el("ol");
    return [
      el(
        "section",
        { class: "card asking" },
        el("h2", { "aria-live": "polite" }, this.count, this.question),
        el("div", { class: "answers" }, Object.entries(KEYS).map(([key, answer]) => choice(answer, key))),
        this.feedback,
      ),
      el(
        "section",
        { class: "known small" },
        this.objects,
        el("p", { class: "muted" }, text("exam_help")),
        this.terms.length > 0 && folded("exam_examples", this.examples),
        folded("exam_history", this.history),
      ),
    ];
  }

  /** `waitS` is missing after a reload or another tab's answer, and then so is the time taken. */
  show({ question, history }, waitS) {
    const isNext = question.position === (this.position ?? 0) + 1 || this.position === undefined;
    if (question.position !== this.position)
      this.shownAt = waitS !== undefined && isNext ? performance.now() : undefined;
    this.position = question.position;
    this.figure.draw(question);
    this.count.textContent = text("exam_question", question);
    this.question.textContent = question.text;
    const { words, tone } = verdict(history);
    Object.assign(this.feedback, { textContent: words, className: `note small ${tone}` });
    this.objects.replaceChildren(
      ...question.objects.map((each) => el("li", { class: each.asked && "asked" }, text("exam_object", each))),
    );
    this.examples.replaceChildren(termList(this.terms.filter(({ name }) => question.terms.includes(name))));
    this.history.replaceChildren(...historyItems(history));
    main.querySelector(".problem")?.remove();
    this.element.setAttribute("aria-busy", "false");
    this.countdown.tick();
  }

  /** The second half of a double click or tap would answer a question that nobody has read. */
  press(answer, event) {
    const isEcho = event.detail > 1 || (event.pointerType === "touch" && event.timeStamp - this.pressedAt < DOUBLE_TAP_MS);
    this.pressedAt = event.timeStamp;
    if (!isEcho) this.answer(answer, event);
  }

  answer(answer, { timeStamp }) {
    if (this.element.getAttribute("aria-busy") === "true") return;
    this.element.setAttribute("aria-busy", "true");
    const duration_s = this.shownAt && Math.max(0, Math.round(timeStamp - this.shownAt)) / 1000;
    send("answer", { trial: this.number, position: this.position, answer, duration_s });
  }
}
