// Runs a session whose task is an exam.

import { runSession } from "../participant/main.js"; // first, so that it hears each press before the task does
import { showDone } from "../participant/closing.js";
import { el } from "../participant/dom.js";
import { showRest } from "../participant/rest.js";
import { howToPlay } from "./instructions.js";
import { review } from "./review.js";
import { showScores } from "./scores.js";
import { closeTrial, showTrial } from "./trial.js";

function loadStyles(path) {
  return new Promise((resolve) => {
    const link = el("link", { rel: "stylesheet", href: new URL(path, import.meta.url), onload: resolve, onerror: resolve });
    document.head.append(link);
  });
}

// A sitting with `turing run` has no consent to withdraw and no code to hand in. It ends with its scores.
function rest(state) {
  if (state.terms.sitting && state.trials_done >= state.trials_planned) return showScores(state);
  document.body.classList.toggle("sitting", state.terms.sitting);
  showRest(state);
}

const done = (state) => (state.terms.sitting ? showScores(state) : showDone(state));
const position = ({ number, question }) => [number, question.position];

Promise.all(["../turing/scene.css", "exam.css"].map(loadStyles)).then(() =>
  runSession({ showTrial, closeTrial, howToPlay, review, position, pages: { rest, done } }),
);
