// Keeps the trial on the page at the server's latest view of it.

import { Refusal } from "../participant/connection.js";
import { refresh } from "../participant/session.js";
import { handleKey } from "./keyboard.js";
import { Layers } from "./layers.js";
import { TrialView } from "./view.js";

let view = null;
let frame = null;
let held = null; // one trial's number and layers

addEventListener("keydown", (event) => view && handleKey(view, event));

export const position = ({ number, episode, step }) => [number, episode, step];

export async function showTrial(state, waitS) {
  const { trial } = state;
  if (held?.number !== trial.number) held = { number: trial.number, layers: new Layers() };
  const layers = await held.layers.of(trial).catch((error) => {
    if (!(error instanceof Refusal)) throw error;
    setTimeout(refresh); // the trial ended before its background was sent
  });
  if (!layers) return;
  // Drawing in the frame's own callback starts the stopwatch with the paint, even in a tab that was hidden.
  cancelAnimationFrame(frame);
  frame = requestAnimationFrame(() => {
    if (view?.trial.number !== trial.number) {
      view?.close();
      view = new TrialView(state);
    }
    view.show(trial, layers, waitS);
  });
}

export function closeTrial() {
  cancelAnimationFrame(frame);
  view?.close();
  view = held = null;
}
