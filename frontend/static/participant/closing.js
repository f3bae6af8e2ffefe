// After the task: the debrief, the completion code and the way back to the recruiter.

import { consentCopy, researcherDocument } from "./documents.js";
import { actions, button, card, el, fact, heading, showPage, submitButton } from "./dom.js";
import { showQuestionnaire } from "./forms.js";
import { forgetSession, namesNobody } from "./identity.js";
import { withdrawButton } from "./leave.js";
import { advance, arrive, step } from "./session.js";
import { figure, money, text } from "./texts.js";
import { draftOf, forgetDraft } from "./unsent.js";
import { notYouButton } from "./whose.js";

const PASSING_REFUSALS = ["busy", "paused", "too_many_arrivals"];

const withdrawnNote = ({ withdrawn }) => withdrawn && el("p", { class: "note" }, text("withdrawn"));
const footer = (...children) => el("div", { class: "page-foot small" }, children);

export function showDebrief(state) {
  const { terms, outcome, withdrawn, debrief_html, questions } = state;
  if (questions && draftOf("questionnaire")) return showQuestionnaire(state);
  forgetDraft();
  const page = card(
    outcome !== "finished" && el("p", { class: "note warn" }, text(`outcome_${outcome}`)),
    withdrawnNote(state),
    researcherDocument(debrief_html, terms),
    actions(
      button("debrief_continue", advance(state), "primary"),
      questions && button("questionnaire_reopen", () => showQuestionnaire(state)),
    ),
  );
  showPage("debrief", page, footer(!withdrawn && withdrawButton()));
}

export const showDone = (state) => (state.terms.trials_only ? showPilotDone(state) : showLastPage(state));

/** Someone who cannot go on keeps their last page, with its code. */
export const showNoRoom = ({ code }, state) =>
  showLastPage(state, PASSING_REFUSALS.includes(code) ? code : "cannot_go_on");

function showLastPage(state, refusal) {
  const { terms, outcome, withdrawn, consent_html } = state;
  const vanished = outcome === "vanished";
  forgetDraft();
  const page = card(
    heading(text(vanished ? "vanished_title" : "done_title")),
    el("p", {}, text(`outcome_${outcome}`)),
    withdrawnNote(state),
    vanished && [!withdrawn && goOnOffer(refusal), payOfVanished(state)],
    summary(state),
    wayBack(state),
    el("p", { class: "contact muted small" }, text("done_contact", terms)),
  );
  const copy = consent_html && consentCopy(consent_html, terms);
  const next = terms.kind === "pilot" ? button("play_again", playAgain, "quiet") : namesNobody && notYouButton();
  showPage("done", page, footer(copy, !withdrawn && withdrawButton(), next));
}

function goOnOffer(refusal) {
  const note = refusal && el("p", { class: "note warn", role: "alert" }, text(`refused_${refusal}`));
  if (refusal === "cannot_go_on") return note;
  const goOn = step("go-on", () => ({}));
  return [
    note || el("p", {}, text("go_on_offer")),
    el("div", { class: "way-back" }, button("go_on", goOn, "primary")),
    el("h2", {}, text("go_on_or_end")),
  ];
}

const payOfVanished = ({ terms, trials_finished }) =>
  terms.paid &&
  terms.pays_finished_trials &&
  el("p", {}, text(trials_finished ? "vanished_owed" : "vanished_not_owed"));

const playAgain = () => arrive(forgetSession);

function showPilotDone(state) {
  const page = card(
    heading(text("pilot_done_title")),
    withdrawnNote(state) || el("p", {}, text("pilot_done")),
    summary(state),
    actions(button("play_again", playAgain, "primary")),
  );
  showPage("done", page);
}

function summary({ terms, outcome, trials_done, trials_finished, score, owed_cents }) {
  const byFinished = outcome === "vanished" || (terms.pays_finished_trials && outcome === "stopped_early");
  const hasScore = terms.has_score !== false || score > 0;
  const amount = (name) => money(owed_cents[name], terms.currency);
  return el(
    "dl",
    { class: "facts" },
    fact("fact_trials", figure(byFinished ? trials_finished : trials_done)),
    hasScore && fact("fact_score", figure(score)),
    terms.paid && [fact("fact_pay", amount("base")), hasScore && fact("fact_bonus", amount("bonus"))],
  );
}

function wayBack(state) {
  const { terms, outcome, trials_finished, owed_cents, code, code_is_asked_for, return_url, form_fields } = state;
  const back = return_url && (form_fields ? returnForm(return_url, form_fields) : returnLink(return_url));
  const nothingToShow = outcome === "vanished" && !trials_finished && !back;
  const asked = code && code_is_asked_for && !nothingToShow;
  const owed = terms.paid && owed_cents.base + owed_cents.bonus > 0;
  const sentences = back
    ? [asked ? "done_return" : "done_return_only"]
    : [asked ? "done_code_only" : "done_nothing_to_submit", !asked && owed && "done_pay_follows"];
  if (code && !asked) sentences.push("done_code_reference");
  return [
    el("p", {}, sentences.map((key) => key && [text(key), " "])),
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
