// How to play, with drawings made here: no stimulus is shown before its trial.

import { actions, button, card, el, fact, heading, showPage } from "./dom.js";
import { sessionBar } from "./leave.js";
import { Picture } from "./picture.js";
import { advance } from "./session.js";
import { duration, points, text } from "./texts.js";

const SKETCH = { rows: 25, cols: 27, cell_px: 10, patch_cells: 5 };
const THREE = "M8 5.5C12 2.5 19 3 18 7.5C17.5 10 14 11.5 12 11.5C21 10.5 20.5 19 14 20.5Q10 21.3 7 19";
const GLIMPSES = [
  [5, 16],
  [11, 13],
  [16, 18],
  [20, 10],
].map(([row, col]) => ({ row, col }));

function sketchCells(revealed) {
  const { rows, cols } = SKETCH;
  const context = el("canvas", { width: cols, height: rows }).getContext("2d");
  Object.assign(context, { lineWidth: 2.4, lineCap: "round", lineJoin: "round" });
  context.stroke(new Path2D(THREE));
  const { data } = context.getImageData(0, 0, cols, rows);
  const haze = (row, col) => Math.round(44 * Math.exp(-(((row - 12) / 9) ** 4) - ((col - 13) / 6.5) ** 2));
  return Uint8Array.from({ length: rows * cols }, (_, index) =>
    revealed.has(index) ? data[index * 4 + 3] : haze(Math.floor(index / cols), index % cols),
  );
}

function sketch(glimpses) {
  const picture = new Picture(SKETCH, {});
  picture.draw(sketchCells(picture.cellsUnder(glimpses)));
  picture.outline(glimpses);
  return picture.element;
}

function sketchKeys() {
  const keys = [..."123456789"].map((name) => el("span", { class: "23".includes(name) && "chosen" }, name));
  return el("div", { class: "sketch-keys" }, keys);
}

function illustrated(drawing, key, values) {
  return el(
    "li",
    {},
    el("div", { class: "drawing", "aria-hidden": "true" }, drawing),
    el("p", {}, el("strong", {}, text(`${key}_title`, values)), text(key, values)),
  );
}

function scoreTable({ scoring, extra_class_cost }) {
  const withExtra = (extra) =>
    scoring === "share" ? 1 / (1 + extra) : Math.max(0, 1 - extra_class_cost * extra);
  const examples = [
    ["score_alone", 1],
    ["score_one_extra", withExtra(1)],
    ["score_three_extra", withExtra(3)],
    ["score_missed", 0],
  ];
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
      examples.map(([key, score]) => row(el("td", {}, text(key)), el("td", number, points(score)))),
    ),
  );
}

const hasBonus = (terms) => terms.paid && /[1-9]/.test(terms.largest_bonus);

export function facts(terms) {
  return el(
    "dl",
    { class: "facts" },
    fact("fact_trials", terms.trials),
    fact("fact_time", text("fact_minutes", { minutes: Math.ceil(terms.minutes) })),
    terms.paid && fact("fact_pay", terms.base_pay),
    hasBonus(terms) && fact("fact_bonus", text("fact_bonus_limit", terms)),
  );
}

export function howToPlay(terms) {
  const values = { ...terms, time_limit: duration(terms.time_limit_s), cost: points(terms.extra_class_cost) };
  return [
    el("p", {}, text("instructions_goal", values)),
    el(
      "ol",
      { class: "steps" },
      illustrated(sketch(GLIMPSES.slice(0, 1)), "instructions_click", values),
      illustrated(sketchKeys(), "instructions_choose", values),
      illustrated(sketch(GLIMPSES), "instructions_repeat", values),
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
