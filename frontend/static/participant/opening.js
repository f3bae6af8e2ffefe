// Before the trials: the preview, consent, declining, refusals and the instructions.

import { link, query } from "./address.js";
import { requestOnce } from "./connection.js";
import { consentCopy, researcherDocument } from "./documents.js";
import { actions, button, card, el, fact, form, heading, showPage, showProblem, submitButton } from "./dom.js";
import { visit } from "./identity.js";
import { sessionBar } from "./leave.js";
import { advance, arrive, send, step, task } from "./session.js";
import { amounts, figure, hasBonus, hasText, text } from "./texts.js";
import { askForRoom, fitsWindow, windowNote } from "./window.js";

const FINAL_REFUSALS = ["invalid_link", "closed", "full", "taken_part"];

let shownVersion = null;

const consentBody = (version) => ({
  link,
  query,
  visit: visit(),
  version,
  adult: true,
  webdriver: Boolean(navigator.webdriver),
});

function facts(terms) {
  return el(
    "dl",
    { class: "facts" },
    fact("fact_trials", figure(terms.trials)),
    fact("fact_time", text("fact_minutes", { minutes: Math.ceil(terms.minutes) })),
    terms.paid && fact("fact_pay", amounts(terms).base_pay),
    hasBonus(terms) && fact("fact_bonus", text("fact_bonus_limit", amounts(terms))),
  );
}

/** A condition's example comes with the state. Without factors, the page has it from the start. */
export function instructions({ terms, example }) {
  const drawn = example ?? JSON.parse(document.getElementById("example").textContent);
  // The preview of an experiment: nobody has a condition yet, so there are no rules to tell.
  if (!drawn) return el("p", {}, text("consent_task_varies"));
  const vary = terms.rules_vary && el("p", { class: "note vary" }, text("instructions_rules_vary"));
  return [task.howToPlay(terms, drawn), vary];
}

export function showPreview(state) {
  const { terms } = state;
  const note = el("p", { class: "note warn" }, text("preview_note"));
  showPage("preview", card(heading(terms.title), note, windowNote(terms), facts(terms), instructions(state)));
}

export function showConsent(state) {
  const { consent, terms } = state;
  if (!fitsWindow(terms)) return askForRoom(terms, () => showConsent(state));
  if (!consent) return send("consent", consentBody());
  const agree = step("consent", () => consentBody(consent.version));
  const adult = el("input", { type: "checkbox", name: "adult", required: true });
  const box = el("label", { class: "option" }, adult, text("consent_adult"));
  const agreement = form(
    { class: "agreement" },
    () => {
      if (!fitsWindow(terms)) showConsent(state);
      else if (adult.checked) agree();
      else showProblem(text("consent_unticked"), box);
    },
    box,
    actions(
      submitButton("consent_agree"),
      button("consent_decline", () => showDeclined(state)),
      consentCopy(consent.html, terms),
    ),
  );
  const changed = (shownVersion ?? consent.version) !== consent.version;
  shownVersion = consent.version;
  const note = changed && el("p", { class: "note warn", role: "alert" }, text("consent_changed"));
  showPage("consent", card(note, researcherDocument(consent.html, terms), agreement));
}

function showDeclined(state) {
  if (!history.state?.declined) requestOnce("decline", { link, query });
  history.replaceState({ ...history.state, declined: true }, "");
  const back = button("declined_back", () => showConsent(state));
  showPage("declined", card(heading(text("declined_title")), el("p", {}, text("declined")), actions(back)));
}

export function showRefusal({ code }) {
  // Only a mangled link makes an arrival that the server cannot read.
  const reason = hasText(`refused_${code}`) ? code : "invalid_link";
  const retry = !FINAL_REFUSALS.includes(reason) && actions(button("try_again", arrive, "primary"));
  showPage("refused", card(heading(document.title), el("p", {}, text(`refused_${reason}`)), retry));
}

export function showInstructions(state) {
  const { terms } = state;
  const start = button(terms.practice ? "start_practice" : "continue", advance(state), "primary");
  const page = card(heading(text("instructions_title")), instructions(state), actions(start));
  showPage("instructions", sessionBar(el("span", {}, terms.title)), page);
}
