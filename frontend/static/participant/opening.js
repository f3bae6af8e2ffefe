// Before a session: the preview, consent, declining and refusals.

import {
  actions,
  button,
  card,
  el,
  form,
  heading,
  researcherDocument,
  showPage,
  submitButton,
} from "./dom.js";
import { link, query, visit } from "./identity.js";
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
  const agreement = form(
    { class: "agreement" },
    agree,
    el("label", { class: "option" }, adult, text("consent_adult")),
    actions(
      submitButton("consent_agree"),
      button("consent_decline", () => showDeclined(state)),
      consentCopy(consent.html, terms.title),
    ),
  );
  const changed = (shownVersion ?? consent.version) !== consent.version;
  shownVersion = consent.version;
  const note = changed && el("p", { class: "note warn", role: "alert" }, text("consent_changed"));
  showPage("consent", card(note, researcherDocument(consent.html), agreement));
}

export function consentCopy(html, title) {
  const head = `<!doctype html><meta charset="utf-8">${el("title", {}, title).outerHTML}`;
  const href = URL.createObjectURL(new Blob([head, html], { type: "text/html" }));
  return el("a", { class: "button quiet", href, download: text("consent_file_name") }, text("consent_copy"));
}

function showDeclined(state) {
  const back = button("declined_back", () => showConsent(state));
  showPage("declined", card(heading(text("declined_title")), el("p", {}, text("declined")), actions(back)));
}

export function showRefusal({ code, message }) {
  const reason = hasText(`refused_${code}`) ? text(`refused_${code}`) : message;
  const retry = !FINAL_REFUSALS.includes(code) && actions(button("try_again", arrive, "primary"));
  showPage("refused", card(heading(document.title), el("p", {}, reason), retry));
}
