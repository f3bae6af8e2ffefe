// On a shared computer, the session that the browser remembers may be the last person's.

import { actions, button, card, el, heading, showPage } from "./dom.js";
import { claim, inherited, startAfresh } from "./identity.js";
import { arrive } from "./session.js";
import { text } from "./texts.js";
import { forgetDraft } from "./unsent.js";

const bar = document.getElementById("resumed");

function makeWay() {
  bar.hidden = true;
  forgetDraft();
  arrive(startAfresh);
}

export const notYouButton = () => button("not_you", makeWay, "quiet");

/** The offer goes only between trials, so that it never moves the canvas. */
export function offerToMakeWay({ trial, outcome }) {
  if (trial && !inherited) return;
  bar.hidden = !inherited || Boolean(outcome);
  bar.replaceChildren(...(bar.hidden ? [] : [text("resumed"), " ", notYouButton()]));
}

/** Nothing of an ended session is shown until someone says that it is theirs. */
export function askWhose() {
  const choices = actions(
    button("whose_mine", () => arrive(claim)),
    button("whose_other", makeWay),
  );
  showPage("whose", card(heading(text("whose_title")), el("p", {}, text("whose")), choices));
}
