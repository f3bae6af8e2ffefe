// A study may ask for a window of some size, so that its pictures are not shown too small.

import { card, el, heading, showPage } from "./dom.js";
import { text } from "./texts.js";

export const fitsWindow = (terms) =>
  innerWidth >= terms.least_window_width_px && innerHeight >= terms.least_window_height_px;

const lack = (least, size, key) => size < least && el("p", {}, text(key, { least, size }));

const lacks = (terms) =>
  [
    lack(terms.least_window_width_px, innerWidth, "window_too_narrow"),
    lack(terms.least_window_height_px, innerHeight, "window_too_low"),
  ].filter(Boolean);

/** So that nobody accepts a task that their screen is too small for. */
export const windowNote = (terms) => !fitsWindow(terms) && el("div", { class: "note warn" }, lacks(terms));

/** Goes on by itself once the window is large enough. */
export function askForRoom(terms, goOn) {
  const sizes = el("div", {}, lacks(terms));
  showPage("window", card(heading(text("window_title")), sizes, el("p", {}, text("window_remedy"))));
  const watch = () => {
    sizes.replaceChildren(...lacks(terms));
    if (sizes.isConnected && !fitsWindow(terms)) return;
    removeEventListener("resize", watch);
    if (sizes.isConnected) goOn();
  };
  addEventListener("resize", watch);
}
