// How to play, drawn from the study's own practice image, classes and rules.

import { el } from "../participant/dom.js";
import { amounts, durations, figure, hasBonus, text } from "../participant/texts.js";
import { Layers } from "./layers.js";
import { Picture, showing } from "./picture.js";

function sketch(example, view) {
  const picture = new Picture(example, {});
  new Layers().of(view).then((layers) => picture.draw(layers));
  picture.outline(showing(view));
  return picture.element;
}

const sketchLines = () => el("div", { class: "sketch-lines" }, el("i"), el("i"), el("i"));

/** A few of the classes, around the one that the drawing shows. */
function sketchKeys({ classes, label }) {
  const short = classes.every((name) => [...name].length <= 2);
  const most = short ? 9 : 3;
  const first = Math.max(0, Math.min(classes.indexOf(label) - Math.floor(most / 2), classes.length - most));
  const keys = classes.slice(first, first + most).map((name) => {
    return el("span", { class: name === label && "chosen", dir: "auto" }, name);
  });
  return el("div", { class: `sketch-keys ${short ? "keys" : "words"}`, translate: "no" }, keys);
}

const sentences = (keys, values) => keys.map((key) => text(key, values)).join(" ");

function illustrated(drawing, values, keys) {
  return el(
    "li",
    {},
    el("div", { class: "drawing", "aria-hidden": "true" }, drawing),
    el("p", {}, el("strong", {}, text(`${keys[0]}_title`, values)), sentences(keys, values)),
  );
}

function scoreTable({ scoring, extra_class_cost }, example) {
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

/** The server says which sentences make each step. */
function steps(terms, example, values) {
  const drawings = {
    instructions_click: () => sketch(example, example.first),
    instructions_choose: () => sketchKeys(example),
    instructions_describe: sketchLines,
  };
  const later = () => sketch(example, example.later);
  return terms.outline.steps.map((keys) => illustrated((drawings[keys[0]] ?? later)(), values, keys));
}

function scoring(terms, example, values) {
  const [rule, ...early] = terms.outline.scoring;
  return [
    el("h2", {}, text("instructions_score_title")),
    el(
      "div",
      { class: "scoring" },
      el(
        "div",
        {},
        el("p", {}, text(rule, values)),
        early.length > 0 && el("p", {}, sentences(early, values)),
        hasBonus(terms) && el("p", { class: "note good" }, text("instructions_bonus", values)),
      ),
      scoreTable(terms, example),
    ),
  ];
}

export function howToPlay(terms, example) {
  const values = { ...terms, ...amounts(terms), ...durations(terms), cost: terms.extra_class_cost };
  const { notes } = terms.outline;
  return [
    el("p", {}, text("instructions_goal", values)),
    el("ol", { class: "steps" }, steps(terms, example, values)),
    notes.length > 0 && el("p", { class: "after-steps" }, sentences(notes, values)),
    terms.has_score && scoring(terms, example, values),
  ];
}
