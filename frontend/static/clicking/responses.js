// The responses other than classes: a typed description, and a rating of confidence.

import { el } from "../participant/dom.js";
import { figure, text } from "../participant/texts.js";
import { draftOf, keepDraft } from "../participant/unsent.js";

const MOST_CHARACTERS = 5000;

export class Description {
  /** What is typed outlasts a reload. */
  constructor({ number, rules }, onChange) {
    const draftName = `description ${number}`;
    const oninput = () => {
      keepDraft(draftName, this.box.value);
      this.count();
      onChange();
    };
    this.least = rules.least_characters;
    this.box = el("textarea", { rows: 2, dir: "auto", "aria-describedby": "description-length", oninput });
    this.box.value = draftOf(draftName) ?? "";
    this.length = el("p", { id: "description-length", class: "muted small" });
    const label = el("label", {}, el("span", {}, text("description_label")), this.box);
    this.element = el("div", { class: "description" }, label, this.length);
    this.count();
  }

  get words() {
    return this.box.value.trim();
  }

  /** Counts as the server does: by code point, and a run of spaces as one. */
  count() {
    const [count, typed] = [[...this.words.replace(/\s+/g, " ")].length, [...this.words].length];
    this.isReady = count >= this.least && typed <= MOST_CHARACTERS;
    this.length.textContent =
      typed > MOST_CHARACTERS
        ? text("description_too_long", { count: typed, most: MOST_CHARACTERS })
        : text(this.isReady ? "description_enough" : "description_too_short", { count, least: this.least });
  }
}

export class Rating {
  constructor(levels, onChange) {
    this.onChange = onChange;
    this.inputs = Array.from({ length: levels }, (_, index) =>
      el("input", { type: "radio", name: "confidence", value: index + 1, onchange: onChange }),
    );
    this.legend = el("legend");
    this.element = el(
      "fieldset",
      { class: "rating", "aria-describedby": "rating-ends", hidden: true },
      this.legend,
      el(
        "div",
        { class: "levels" },
        this.inputs.map((input, index) => el("label", {}, input, el("span", {}, figure(index + 1)))),
      ),
      el(
        "p",
        { id: "rating-ends", class: "muted small" },
        el("span", {}, text("rating_lowest", { level: 1 })),
        " ",
        el("span", {}, text("rating_highest", { level: levels })),
      ),
    );
  }

  get level() {
    return this.inputs.findIndex((input) => input.checked) + 1;
  }

  open(classes) {
    this.legend.textContent = text("rating_label", { answer: classes.join(", ") });
    this.element.hidden = false;
    this.inputs[0].focus();
  }

  /** Takes a digit, which may be the second of 10 or 11. */
  type(key) {
    if (!/^\d$/.test(key)) return false;
    const input = this.inputs[Number(`${this.level}${key}`) - 1] ?? this.inputs[key - 1];
    if (input) {
      input.checked = true;
      input.focus();
      this.onChange();
    }
    return true;
  }
}
