// Before a session: the preview, consent, declining and refusals.

import { link, query } from "./address.js";
import { requestOnce } from "./connection.js";
import { consentCopy, researcherDocument } from "./documents.js";
import { actions, button, card, el, form, heading, showPage, showProblem, submitButton } from "./dom.js";
import { visit } from "./identity.js";
import { facts, howToPlay } from "./instructions.js";
import { arrive, send, step } from "./session.js";
import { hasText, text } from "./texts.js";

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

export function showPreview({ terms }) {
  const note = el("p", { class: "note warn" }, text("preview_note"));
  showPage("preview", card(heading(terms.title), note, facts(terms), howToPlay(terms)));
}

export function showConsent(state) {
  const { consent, terms } = state;
  if (!consent) return send("consent", consentBody());
  const agree = step("consent", () => consentBody(consent.version));
  const adult = el("input", { type: "checkbox", name: "adult", required: true });
  const box = el("label", { class: "option" }, adult, text("consent_adult"));
  const agreement = form(
    { class: "agreement" },
    () => (adult.checked ? agree() : showProblem(text("consent_unticked"), box)),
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
