// The class buttons below the canvas.

import { el } from "./dom.js";
import { text } from "./texts.js";

const MOST_COLUMNS = 9; // as wide as a phone's own keys on a 360 px screen

const folded = (name) => name.normalize().toLowerCase();

export class ClassButtons {
  constructor(names, { onChange, onTooEarly }) {
    Object.assign(this, { names, onChange, onTooEarly, enabled: false });
    this.buttons = names.map((name, index) =>
      el("button", { type: "button", dir: "auto", value: name, onclick: () => this.toggle(index) }, name),
    );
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
    for (const button of this.buttons) button.setAttribute("aria-disabled", !enabled);
  }

  toggle(index) {
    if (!this.enabled) return this.onTooEarly();
    const button = this.buttons[index];
    button.setAttribute("aria-pressed", button.getAttribute("aria-pressed") !== "true");
    this.onChange();
  }

  /** Toggles the class that a character stands for. Where it starts several names, it goes to each in turn. */
  type(character) {
    const matches = [
      (name) => name === character,
      (name) => folded(name) === folded(character),
      (name) => folded(name).startsWith(folded(character)),
    ]
      .map((fits) => this.buttons.filter((button) => fits(button.value)))
      .find((buttons) => buttons.length);
    if (matches?.length === 1) this.toggle(this.buttons.indexOf(matches[0]));
    else if (matches && this.enabled) this.moveFocus(1, matches);
    return Boolean(matches);
  }

  moveFocus(by, among = this.buttons) {
    const at = among.indexOf(document.activeElement);
    among.at(at < 0 ? Math.min(by, 0) : (at + by) % among.length).focus();
  }
}
