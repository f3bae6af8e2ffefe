// The questions that have been answered, with their truths.

import { el } from "../participant/dom.js";
import { text } from "../participant/texts.js";

export const yesOrNo = (answer) => text(answer ? "exam_yes" : "exam_no");

const inWords = ({ answer, truth }) => ({ answer: yesOrNo(answer), truth: yesOrNo(truth) });

/** It names the stored answer, so that it is true even if another tab gave that. */
export function verdict(history) {
  const last = history.at(-1);
  if (last?.answer == null) return { words: text("exam_first"), tone: "" };
  const isRight = last.answer === last.truth;
  const words = text(isRight ? "exam_right" : "exam_wrong", { ...inWords(last), position: history.length });
  return { words, tone: isRight ? "good" : "bad" };
}

export function historyItems(history) {
  return history.map((each) => {
    const key = each.answer === each.truth ? "exam_history_right" : "exam_history_wrong";
    const outcome = each.answer === null ? yesOrNo(each.truth) : text(key, inWords(each));
    return el("li", {}, each.text, " ", el("strong", {}, outcome));
  });
}
