// After a scene: the truth of its last question, and of all the others.

import { el, heading } from "../participant/dom.js";
import { text } from "../participant/texts.js";
import { historyItems, verdict } from "./history.js";
import { latest } from "./trial.js";

export function lastTruth({ number, question, history }) {
  const { words, tone } = verdict(history);
  return el(
    "div",
    { class: "last-truth" },
    latest?.number === number && latest.figure.draw(question).element,
    el(
      "div",
      {},
      el("p", {}, question.text),
      el("p", { id: "feedback", class: `note ${tone}`, role: "status" }, words),
      el("details", { class: "small" }, el("summary", {}, text("exam_all_questions")), el("ol", {}, historyItems(history))),
    ),
  );
}

export function review(result, note, score) {
  if (!result.question) return null;
  const title = text(result.status === "complete" ? "result_title" : "result_unfinished_title", result);
  return [el("div", { class: "verdict" }, heading(title), score, note), lastTruth(result)];
}
