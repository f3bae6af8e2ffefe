// The line above the canvas that says what to do now. In practice it explains the first steps.

import { el } from "../participant/dom.js";
import { text } from "../participant/texts.js";

const CLICK_GUIDES = ["guide_click", "guide_click_again", "guide_go_on"];
const CHOICE_GUIDES = ["guide_choose", "guide_next", "guide_change"];
const CHOICE_PROMPTS = ["prompt_choose", "prompt_keep_typing", "prompt_next", "prompt_last"];
const DESCRIPTION_PROMPTS = ["prompt_look_on", "prompt_describe"];

/** All that can come under these rules. */
function keysFor({ response, limit, confidence_levels }, guided) {
  return [
    ["prompt_click", "prompt_click_fixed"],
    guided && CLICK_GUIDES,
    { classes: CHOICE_PROMPTS, description: DESCRIPTION_PROMPTS, none: "prompt_end" }[response],
    response === "classes" && [guided && CHOICE_GUIDES, limit === "time" && "prompt_time_up"],
    confidence_levels > 0 && "prompt_rate",
  ]
    .flat(2)
    .filter(Boolean);
}

function promptKey({ trial, step, classes, description, isHidden }, ready) {
  if (step === "click" && description?.isReady && !ready) return "prompt_look_on";
  if (step === "click") return trial.fixed_cell ? "prompt_click_fixed" : "prompt_click";
  if (step !== "choose") return `prompt_${step}`;
  if (classes.undecided) return "prompt_keep_typing";
  if (isHidden) return "prompt_time_up";
  if (!ready) return "prompt_choose";
  return trial.episode === trial.episodes ? "prompt_last" : "prompt_next";
}

function guideKey({ trial, step, classes, description, isHidden }, ready) {
  const { fixed_cell, episode } = trial;
  if (description?.isReady) return null;
  if (step === "click") return !fixed_cell && CLICK_GUIDES[(classes ? episode : Math.min(episode, 3)) - 1];
  if (step !== "choose" || classes.undecided || isHidden) return null;
  if (episode === 1) return ready ? "guide_next" : "guide_choose";
  return episode === 2 && ready && "guide_change";
}

export class Prompt {
  constructor(rules, guided) {
    this.guided = guided;
    // All prompts lie in one grid cell, so that the canvas never moves when the words change.
    this.lines = new Map(keysFor(rules, guided).map((key) => [key, el("span", {}, text(key))]));
    this.element = el("p", { class: "prompt", "aria-live": "polite" }, [...this.lines.values()]);
  }

  /** `ready` says that Next can be pressed. */
  follow(view, ready) {
    const due = (this.guided && guideKey(view, ready)) || promptKey(view, ready);
    for (const [key, line] of this.lines) line.classList.toggle("due", key === due);
  }

  flash() {
    this.element.animate({ backgroundColor: ["#ffe2a0", "#ffe2a0", "#ffe2a000"] }, 900);
  }
}
