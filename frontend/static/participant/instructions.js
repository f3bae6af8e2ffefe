// How to play, drawn from the study's own practice image, classes and rules.

import { actions, button, card, el, fact, heading, showPage } from "./dom.js";
import { sessionBar } from "./leave.js";
import { decodeCells, Picture } from "./picture.js";
import { advance } from "./session.js";
import { amounts, duration, figure, text } from "./texts.js";

const example = JSON.parse(document.getElementById("example").textContent);

function sketch({ canvas, clicks }) {
  const picture = new Picture(example, {});
  picture.draw(decodeCells(canvas));
  picture.outline(clicks.map(([row, col]) => ({ row, col })));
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

const hasBonus = (terms) => terms.paid && terms.cents.largest_bonus > 0;

export function facts(terms) {
  return el(
    "dl",
    { class: "facts" },
    fact("fact_trials", figure(terms.trials)),
    fact("fact_time", text("fact_minutes", { minutes: Math.ceil(terms.minutes) })),
    terms.paid && fact("fact_pay", amounts(terms).base_pay),
    hasBonus(terms) && fact("fact_bonus", text("fact_bonus_limit", amounts(terms))),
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

export function showInstructions(state) {
  const { terms } = state;
  const start = button(terms.practice ? "start_practice" : "continue", advance(state), "primary");
  const page = card(heading(text("instructions_title")), howToPlay(terms), actions(start));
  showPage("instructions", sessionBar(el("span", {}, terms.title)), page);
}
