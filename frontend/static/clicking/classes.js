// The class buttons below the canvas, which can also be chosen by typing their names.

import { el } from "../participant/dom.js";
import { text } from "../participant/texts.js";

const MOST_COLUMNS = 9; // as wide as a phone's own keys on a 360 px screen

const NOTHING_TYPED = { letters: "", fitting: [] };

const lowered = (name) => name.normalize().toLowerCase();
const unaccented = (name) => lowered(name).normalize("NFD").replace(/\p{M}/gu, "");
const SPELLINGS = [(name) => name.normalize(), lowered, unaccented]; // the strictest first

/** The names that these letters spell out or, failing that, begin. */
function namesFitting(names, letters) {
  const whole = SPELLINGS.map((spelt) => names.filter((name) => spelt(name) === spelt(letters)));
  const begun = SPELLINGS.slice(1).map((spelt) => names.filter((name) => spelt(name).startsWith(spelt(letters))));
  return [...whole, ...begun].find((found) => found.length) ?? [];
}

export class ClassButtons {
  constructor(names, { onChange, onTooEarly }) {
    Object.assign(this, { names, onChange, onTooEarly, enabled: false, typed: NOTHING_TYPED });
    this.buttons = names.map((name) => {
      // A double click would choose the class and take it back.
      const onclick = (event) => event.detail < 2 && this.press(name);
      return el("button", { type: "button", dir: "auto", value: name, onclick }, name);
    });
    const short = names.every((name) => [...name].length <= 2);
    this.element = el(
      "div",
      {
        class: `classes ${short ? "keys" : "words"}`,
        role: "group",
        "aria-label": text("classes_label"),
        translate: "no",
        // A mouse leaves the focus where it is, so that Enter still means Next.
        onmousedown: (event) => event.preventDefault(),
      },
      this.buttons,
    );
    this.element.style.setProperty(
      "--columns",
      Math.ceil(names.length / Math.ceil(names.length / MOST_COLUMNS)),
    );
  }

  get chosen() {
    return this.names.filter((_, index) => this.buttons[index].getAttribute("aria-pressed") === "true");
  }

  select(names) {
    for (const button of this.buttons) button.setAttribute("aria-pressed", names.includes(button.value));
  }

  enable(enabled) {
    this.enabled = enabled;
    this.setTyped(NOTHING_TYPED);
    for (const button of this.buttons) button.setAttribute("aria-disabled", !enabled);
  }

  flip(name) {
    const button = this.buttons[this.names.indexOf(name)];
    button.setAttribute("aria-pressed", button.getAttribute("aria-pressed") !== "true");
  }

  press(name) {
    if (!this.enabled) return this.onTooEarly();
    this.flip(name);
    this.endWord();
  }

  /** Toggles a class once the letters fit it alone. The rest of its name changes nothing. */
  type(character) {
    const { letters, fitting } = this.typed;
    const word = [letters + character, character]
      .map((each) => ({ letters: each, fitting: namesFitting(this.names, each) }))
      .find((each) => each.fitting.length);
    if (!word) return false;
    if (!this.enabled) {
      this.onTooEarly();
      return true;
    }
    // What fitted before is taken back: "1" may turn out to be the start of "10".
    if (word.letters !== character && fitting.length === 1) this.flip(fitting[0]);
    if (word.fitting.length === 1) this.flip(word.fitting[0]);
    this.setTyped(word);
    this.onChange();
    return true;
  }

  /** The letters so far fit several names, and have chosen none. */
  get undecided() {
    return this.typed.fitting.length > 1;
  }

  endWord() {
    this.setTyped(NOTHING_TYPED);
    this.onChange();
  }

  setTyped(typed) {
    this.typed = typed;
    for (const button of this.buttons) {
      button.classList.toggle("fitting", this.undecided && typed.fitting.includes(button.value));
    }
  }

  /** While letters fit several names, the focus goes among those. */
  moveFocus(by) {
    const among = this.buttons.filter((button) => !this.undecided || button.matches(".fitting"));
    const at = among.indexOf(document.activeElement);
    among.at(at < 0 ? Math.min(by, 0) : (at + by) % among.length).focus();
  }
}
