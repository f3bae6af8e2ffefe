// Shows the page for each stage of a session.

import { showDebrief, showDone } from "./closing.js";
import { showProblem } from "./dom.js";
import { showCheck, showQuestionnaire } from "./forms.js";
import { showInstructions } from "./instructions.js";
import { showConsent, showPreview, showRefusal } from "./opening.js";
import { showRest } from "./rest.js";
import { start } from "./session.js";
import { text } from "./texts.js";
import { closeTrial, showTrial } from "./trial.js";

const PAGES = {
  preview: showPreview,
  consent: showConsent,
  instructions: showInstructions,
  practice: showTrial,
  trial: showTrial,
  rest: showRest,
  check: showCheck,
  questionnaire: showQuestionnaire,
  debrief: showDebrief,
  done: showDone,
};

function show(state, waitS) {
  if (!state.trial) closeTrial();
  PAGES[state.stage](state, waitS);
}

function refuse(refusal, state) {
  if (state && ["bad_request", "too_large"].includes(refusal.code)) {
    if (state.trial) show(state); // offers the step again; a form stays as it was filled in
    showProblem(text("step_refused", { reason: refusal.message }));
  } else {
    closeTrial();
    showRefusal(refusal);
  }
}

// A held key would otherwise run through steps and pages unseen.
addEventListener(
  "keydown",
  (event) => {
    if (!event.repeat || event.key !== "Enter" || event.target.matches("textarea")) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);

start({ show, refuse });
