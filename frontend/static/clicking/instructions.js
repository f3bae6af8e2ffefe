// How to play, drawn from the study's own practice image, classes and rules.

import { el } from "../participant/dom.js";
import { amounts, duration, figure, hasBonus, text } from "../participant/texts.js";
import { Picture } from "./picture.js";

const example = JSON.parse(document.getElementById("example").textContent);

function sketch({ canvas, patches }) {
  const picture = new Picture(example, {});
  picture.draw(canvas);
  picture.outline(patches);
  return picture.element;
}

/** A few of the classes, around the one that the drawing shows. */
function sketchKeys() {
  const { classes, label } = example;
  const short = classes.every((name) => [...name].length <= 2);
  const most = short ? 9 : 3;
  const first = Math.max(0, Math.min(classes.indexOf(label) - Math.floor(most / 2), classes.length - most));
  const keys = classes.slice(first, first + most).map((name) => {
    return el("span", { class: name === label && "chosen", dir: "auto" }, name);
  });
  return el("div", { class: `sketch-keys ${short ? "keys" : "words"}`, translate: "no" }, keys);
}

function illustrated(drawing, key, values, ...more) {
  return el(
    "li",
    {},
    el("div", { class: "drawing", "aria-hidden": "true" }, drawing),
    el("p", {}, el("strong", {}, text(`${key}_title`, values)), text(key, values), more),
  );
}

function scoreTable({ scoring, extra_class_cost }) {
  const withExtra = (extra) =>
    scoring === "share" ? 1 / (1 + extra) : Math.max(0, 1 - extra_class_cost * extra);
  const examples = [
    ["score_alone", 1],
    ["score_one_extra", withExtra(1)],
    example.classes.length > 3 && ["score_three_extra", withExtra(3)],
    ["score_missed", 0],
  ].filter(Boolean);
  const row = (...cells) => el("tr", {}, cells);
  const number = { class: "number" };
  return el(
    "table",
    { class: "scores" },
    el(
      "thead",
      {},
      row(el("th", {}, text("score_choice_heading")), el("th", number, text("score_points_heading"))),
    ),
    el(
      "tbody",
      {},
      examples.map(([key, score]) => row(el("td", {}, text(key)), el("td", number, figure(score)))),
    ),
  );
}

export function howToPlay(terms) {
  const time_limit = duration(terms.time_limit_s);
  const values = { ...terms, ...amounts(terms), time_limit, cost: terms.extra_class_cost };
  const fixed = terms.first_glimpse === "fixed" && [" ", text("instructions_fixed", values)];
  return [
    el("p", {}, text("instructions_goal", values)),
    el(
      "ol",
      { class: "steps" },
      illustrated(sketch(example.first), "instructions_click", values, fixed),
      illustrated(sketchKeys(), "instructions_choose", values),
      illustrated(sketch(example.later), "instructions_repeat", values),
    ),
    el("h2", {}, text("instructions_score_title")),
    el(
      "div",
      { class: "scoring" },
      el(
        "div",
        {},
        el("p", {}, text(`instructions_score_${terms.scoring}`, values)),
        hasBonus(terms) && el("p", { class: "note good" }, text("instructions_bonus", values)),
      ),
      scoreTable(terms),
    ),
  ];
}
