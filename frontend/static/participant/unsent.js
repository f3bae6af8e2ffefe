// What the server has yet to hear: answers being typed, and a wish to stop or withdraw.

import { token } from "./identity.js";
import { forGood, forThisTab } from "./storage.js";

const warn = (event) => {
  event.preventDefault();
  event.returnValue = true;
};

// Listening only while something is at stake leaves the browser free to cache the page.
const atStake = new Set();

export function warnOnClosing(reason, on) {
  atStake[on ? "add" : "delete"](reason);
  (atStake.size ? addEventListener : removeEventListener)("beforeunload", warn);
}

let wish = null;

/** "stop", "withdraw" or nothing. It outlives the tab, and is sent when the link is next opened. */
export const unsentWish = () => wish ?? forGood.recall(`wish:${token}`);

export function keepWish(path) {
  wish = unsentWish() === "withdraw" ? "withdraw" : path;
  forGood.store(`wish:${token}`, wish);
  warnOnClosing("wish", true);
}

export function wishHeard(path) {
  if (unsentWish() !== path) return;
  wish = null;
  forGood.erase(`wish:${token}`);
  warnOnClosing("wish", false);
}

let draft = JSON.parse(forThisTab.recall("draft"));

export const draftOf = (form) => (draft?.token === token && draft.form === form ? draft.answers : null);

export function keepDraft(form, answers) {
  draft = { token, form, answers };
  warnOnClosing("draft", !forThisTab.store("draft", JSON.stringify(draft)));
}

export function forgetDraft() {
  draft = null;
  forThisTab.erase("draft");
  warnOnClosing("draft", false);
}
