// Builds elements. Strings become text nodes, so nobody's words are read as markup.

import { text } from "./texts.js";

export const main = document.querySelector("main");

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const el = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const heading = (title) => el("h1", { tabindex: -1 }, title);
export const card = (...children) => el("div", { class: "card" }, children);
export const actions = (...children) => el("div", { class: "actions" }, children);
export const fact = (key, value) => el("div", {}, el("dt", {}, text(key)), el("dd", {}, value));

export function button(key, action, style = "") {
  // The second half of a double click would land on the next page's button.
  const onclick = (event) => event.detail < 2 && action();
  return el("button", { type: "button", class: style, "data-action": key, onclick }, text(key));
}

export const submitButton = (key) =>
  el("button", { type: "submit", class: "primary", "data-action": key }, text(key));

export function form(attributes, submit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  // The browser's own complaints would be in its language, not the study's.
  return el("form", { ...attributes, novalidate: true, onsubmit }, children);
}

export function showPage(stage, ...children) {
  document.querySelector("dialog")?.close();
  main.replaceChildren();
  fill(main, { "data-stage": stage }, children);
  scrollTo(0, 0);
  (main.querySelector("[data-focus]") ?? main.querySelector("h1"))?.focus({ preventScroll: true });
}

/** Says what is wrong, below the field that it concerns or at the end of the page. */
export function showProblem(message, field) {
  main.querySelector(".problem")?.remove();
  const problem = el("p", { class: "note bad problem", role: "alert" }, message);
  if (field) field.after(problem);
  else (main.querySelector(".card") ?? main).append(problem);
  field?.querySelector("input, select, textarea").focus();
  problem.scrollIntoView({ block: "nearest" });
}
