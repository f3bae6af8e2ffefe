// Shows the page for each stage of a session.

import "./echoes.js";
import { showDebrief, showDone, showNoRoom } from "./closing.js";
import { showProblem } from "./dom.js";
import { showCheck, showQuestionnaire } from "./forms.js";
import { inherited } from "./identity.js";
import { watchIdleLimit } from "./idle.js";
import { showConsent, showInstructions, showPreview, showRefusal } from "./opening.js";
import { showRest } from "./rest.js";
import { start, task } from "./session.js";
import { text, useTexts } from "./texts.js";
import { askWhose, offerToMakeWay } from "./whose.js";

const PAGES = {
  preview: showPreview,
  consent: showConsent,
  instructions: showInstructions,
  rest: showRest,
  check: showCheck,
  questionnaire: showQuestionnaire,
  debrief: showDebrief,
  done: showDone,
};

function show(state, waitS) {
  useTexts(state.texts);
  if (!state.trial) task.closeTrial();
  watchIdleLimit(state);
  offerToMakeWay(state);
  if (inherited && state.outcome) return askWhose();
  if (state.trial) return task.showTrial(state, waitS);
  // Not returned: a page that sends a step by itself would wait for its own turn.
  (task.pages?.[state.stage] ?? PAGES[state.stage])(state, waitS);
}

function refuse(refusal, state) {
  if (state && ["bad_request", "too_large"].includes(refusal.code)) {
    if (state.trial) show(state); // offers the step again; a form stays as it was filled in
    showProblem(text("step_refused", { reason: refusal.message }));
  } else if (state?.outcome === "vanished" && refusal.code !== "unknown_token") {
    showNoRoom(refusal, state);
  } else {
    task.closeTrial();
    watchIdleLimit(null);
    showRefusal(refusal);
  }
}

export function runSession(taskPage) {
  if (document.getElementById("too-old").hidden) start({ show, refuse }, taskPage);
}
