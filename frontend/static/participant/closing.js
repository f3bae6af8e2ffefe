// After the task: the debrief, the completion code and the way back to the recruiter.

import {
  actions,
  button,
  card,
  el,
  fact,
  heading,
  researcherDocument,
  showPage,
  submitButton,
} from "./dom.js";
import { forgetSession } from "./identity.js";
import { withdrawButton } from "./leave.js";
import { consentCopy } from "./opening.js";
import { advance, arrive } from "./session.js";
import { points, text } from "./texts.js";

const withdrawnNote = ({ withdrawn }) => withdrawn && el("p", { class: "note" }, text("withdrawn"));
const footer = (...children) => el("div", { class: "page-foot small" }, children);

export function showDebrief(state) {
  const { outcome, withdrawn, debrief_html } = state;
  const page = card(
    outcome !== "finished" && el("p", { class: "note warn" }, text(`outcome_${outcome}`)),
    withdrawnNote(state),
    researcherDocument(debrief_html),
    actions(button("debrief_continue", advance(state), "primary")),
  );
  showPage("debrief", page, footer(!withdrawn && withdrawButton()));
}

export function showDone(state) {
  const { terms, outcome, withdrawn, consent_html } = state;
  if (terms.trials_only) return showPilotDone(state);
  const page = card(
    heading(text("done_title")),
    el("p", {}, text(`outcome_${outcome}`)),
    withdrawnNote(state),
    summary(state),
    wayBack(state),
    el("p", { class: "contact muted small" }, text("done_contact", terms)),
  );
  const copy = consent_html && consentCopy(consent_html, terms.title);
  const again = terms.kind === "pilot" && button("play_again", playAgain, "quiet");
  showPage("done", page, footer(copy, !withdrawn && withdrawButton(), again));
}

function playAgain() {
  forgetSession();
  arrive();
}

function showPilotDone(state) {
  const page = card(
    heading(text("pilot_done_title")),
    withdrawnNote(state) || el("p", {}, text("pilot_done")),
    summary(state),
    actions(button("play_again", playAgain, "primary")),
  );
  showPage("done", page);
}

function summary({ terms, trials_done, score, owed }) {
  return el(
    "dl",
    { class: "facts" },
    fact("fact_trials", trials_done),
    score != null && fact("fact_score", points(score)),
    terms.paid && owed && [fact("fact_pay", owed.base), fact("fact_bonus", owed.bonus)],
  );
}

function wayBack({ code, return_url, form_fields }) {
  const back = return_url && (form_fields ? returnForm(return_url, form_fields) : returnLink(return_url));
  if (!back) return code && [el("p", {}, text("done_code_only")), codeBox(code)];
  return [
    el("p", {}, text(code ? "done_return" : "done_return_only")),
    el("div", { class: "way-back" }, code && codeBox(code), back),
  ];
}

const returnLink = (href) =>
  el(
    "a",
    { class: "button primary", href, target: "_top", rel: "noreferrer", "data-action": "return" },
    text("return"),
  );

function returnForm(action, fields) {
  const inputs = Object.entries(fields).map(([name, value]) => el("input", { type: "hidden", name, value }));
  return el("form", { method: "post", action }, inputs, submitButton("return"));
}

function codeBox(code) {
  const input = el("input", { id: "code", readonly: true, value: code, dir: "ltr", translate: "no" });
  const status = el("span", { class: "small muted", role: "status" });
  const copy = () => {
    input.select();
    // Unlike navigator.clipboard, this also works in a marketplace's frame and over plain HTTP.
    status.textContent = text(document.execCommand("copy") ? "code_copied" : "code_copy_by_hand");
  };
  return el(
    "div",
    { class: "code" },
    el("label", { for: "code" }, text("code_label")),
    input,
    button("code_copy", copy),
    status,
  );
}
