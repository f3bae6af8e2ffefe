// How to take an exam, with a pictured example of each term.

import { el } from "../participant/dom.js";
import { amounts, duration, hasBonus, text } from "../participant/texts.js";
import { Figure } from "./figure.js";
import { yesOrNo } from "./history.js";

/** Where a session has no instructions, each trial brings this instead. */
export const guide = JSON.parse(document.getElementById("example").textContent);

function pictured({ picture, boxes, region }, shares, caption) {
  const objects = boxes.map((box, index) => ({ number: index + 1, box, marked: true, asked: true }));
  const figure = new Figure(picture).draw({ region, objects, shares });
  figure.scene.image.alt = "";
  return el("figure", {}, figure.element, caption && el("figcaption", {}, caption));
}

export function termList(terms) {
  const entry = ({ name, text: words, shares, examples }) => {
    const isType = name.startsWith("types.");
    const figures = examples.map((each) => pictured(each, shares, !isType && yesOrNo(each.truth)));
    return el("li", { class: isType ? "type" : shares.length > 0 && "whole" }, el("p", {}, words), el("div", { class: "pair" }, figures));
  };
  return el("ul", { class: "terms" }, terms.map(entry));
}

export function howToPlay(terms) {
  const values = { ...terms, ...amounts(terms), time_limit: duration(terms.time_limit_s) };
  const step = (key) => el("p", {}, el("strong", {}, text(`${key}_title`)), text(key));
  return [
    el("p", {}, text("exam_goal")),
    el(
      "div",
      { class: "exam-steps" },
      el("div", {}, ["exam_region", "exam_numbers", "exam_truth"].map(step)),
      guide.region && pictured(guide.region, [], text("exam_region_caption")),
    ),
    el("h2", {}, text("instructions_score_title")),
    el("p", {}, text("exam_score", values)),
    hasBonus(terms) && el("p", { class: "note good" }, text("exam_bonus", values)),
    guide.terms.length > 0 && [
      el("h2", {}, text("exam_terms_title")),
      el("p", {}, text("exam_terms"), guide.terms.some(({ shares }) => shares.length) && [" ", text("exam_grid")]),
      termList(guide.terms),
    ],
  ];
}
