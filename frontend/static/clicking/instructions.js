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

/** These texts in a row, without the keys that are false. */
const sentences = (keys, values) =>
  keys
    .filter(Boolean)
    .map((key) => text(key, values))
    .join(" ");

function illustrated(drawing, values, key, ...more) {
  return el(
    "li",
    {},
    el("div", { class: "drawing", "aria-hidden": "true" }, drawing),
    el("p", {}, el("strong", {}, text(`${key}_title`, values)), sentences([key, ...more], values)),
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

function steps(terms, example, values) {
  const { response, episodes, limit, ending } = terms;
  const isTimed = limit === "time";
  const several = episodes > 1 || (isTimed && response !== "classes");
  const click = illustrated(
    sketch(example, example.first),
    values,
    "instructions_click",
    terms.glimpses === "vanish" && several && "instructions_vanish",
    terms.first_glimpse === "fixed" && "instructions_fixed",
  );
  const later = (...keys) =>
    illustrated(sketch(example, example.later), values, ...keys, isTimed && "instructions_timed");
  if (response === "classes") {
    return [click, illustrated(sketchKeys(example), values, "instructions_choose"), later("instructions_repeat")];
  }
  const mayStop = ending === "when_sure" && several;
  return [
    click,
    later(
      "instructions_explore",
      (isTimed || mayStop) && terms.least_clicks > 1 && "instructions_least_clicks",
      mayStop && "instructions_enough",
    ),
    response === "description" && illustrated(sketchLines(), values, "instructions_describe"),
  ];
}

function scoring(terms, example, values) {
  const several = terms.episodes > 1;
  const early = [
    several && terms.ending === "when_sure" && "instructions_sure",
    several && terms.limit === "time" && "instructions_score_timed",
  ];
  return [
    el("h2", {}, text("instructions_score_title")),
    el(
      "div",
      { class: "scoring" },
      el(
        "div",
        {},
        el("p", {}, text(`instructions_score_${terms.scoring}`, values)),
        early.some(Boolean) && el("p", {}, sentences(early, values)),
        hasBonus(terms) && el("p", { class: "note good" }, text("instructions_bonus", values)),
      ),
      scoreTable(terms, example),
    ),
  ];
}

export function howToPlay(terms, example) {
  const values = { ...terms, ...amounts(terms), ...durations(terms), cost: terms.extra_class_cost };
  const notes = [terms.confidence_levels > 0 && "instructions_rate", !terms.has_score && "instructions_no_score"];
  return [
    el("p", {}, text("instructions_goal", values)),
    el("ol", { class: "steps" }, steps(terms, example, values)),
    notes.some(Boolean) && el("p", { class: "after-steps" }, sentences(notes, values)),
    terms.has_score && scoring(terms, example, values),
  ];
}
