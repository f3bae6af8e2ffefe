// The foot of a trial: how far it has come, and the buttons that go on.

import { el } from "../participant/dom.js";
import { text } from "../participant/texts.js";

const press = (key, style, onclick) =>
  el("button", { type: "button", class: style, "data-action": key, onclick }, text(key));

export class Foot {
  constructor({ rules, episodes }, next) {
    const { response, limit, ending } = rules;
    const isOpenEnded = limit === "time" && response !== "classes";
    this.count = el("span");
    this.pips = isOpenEnded ? null : Array.from({ length: episodes }, () => el("i"));
    this.nextButton = press("next", "primary", (event) => next(event));
    // Only the clock ends such a trial.
    this.nextButton.hidden = isOpenEnded && response === "none" && ending !== "when_sure";
    const maySkip = response === "classes" && ending === "when_sure" && episodes > 1;
    this.sureButton = maySkip ? press("sure", "", (event) => next(event, { sure: true })) : null;
    const pips = this.pips && el("span", { class: "pips", "aria-hidden": "true" }, this.pips);
    this.element = el(
      "div",
      { class: `task-foot ${maySkip ? "with-sure" : ""}` },
      el("div", { class: "episodes" }, this.count, pips),
      this.sureButton,
      this.nextButton,
    );
  }

  show({ episode, episodes, clicks, step }) {
    const isLooking = ["click", "choose"].includes(step);
    const now = isLooking ? episode : clicks.length;
    this.count.textContent = this.pips
      ? text("episode_count", { episode: now, episodes })
      : text("click_count", { count: clicks.length });
    this.pips?.forEach((pip, index) => {
      pip.className = index + 1 < episode ? "past" : isLooking && index + 1 === episode ? "now" : "";
    });
  }

  enable({ next, sure }) {
    this.nextButton.setAttribute("aria-disabled", !next);
    this.sureButton?.setAttribute("aria-disabled", !sure);
  }
}
