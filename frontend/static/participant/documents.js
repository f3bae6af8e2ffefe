// The consent text and the debrief, which the server made from the researcher's Markdown.

import { el } from "./dom.js";
import { amounts, text } from "./texts.js";

/** The server writes money in one way for every language. */
function localiseAmounts(article, terms) {
  const local = new Map(Object.entries(amounts(terms)).map(([name, amount]) => [terms[name], amount]));
  const nodes = document.createTreeWalker(article, NodeFilter.SHOW_TEXT);
  while (nodes.nextNode()) {
    const node = nodes.currentNode;
    node.data = node.data.replace(
      /\p{Sc}\d[\d,]*\.\d+|\d[\d,]*\.\d+ [A-Z]{3}/gu,
      (amount) => local.get(amount) ?? amount,
    );
  }
}

export function researcherDocument(html, terms) {
  const article = el("article", { dir: "auto" });
  article.innerHTML = html;
  localiseAmounts(article, terms);
  for (const link of article.querySelectorAll("a[href^='http']")) {
    Object.assign(link, { target: "_blank", rel: "noopener noreferrer" });
  }
  article.querySelector("h1")?.setAttribute("tabindex", -1);
  return article;
}

export function consentCopy(html, terms) {
  const copy = el(
    "html",
    { lang: document.documentElement.lang },
    el("head", {}, el("meta", { charset: "utf-8" }), el("title", {}, terms.title)),
    el("body", {}, document.getElementById("trial-run")?.cloneNode(true), researcherDocument(html, terms)),
  );
  copy.querySelector("h1")?.removeAttribute("tabindex");
  const href = URL.createObjectURL(new Blob(["<!doctype html>", copy.outerHTML], { type: "text/html" }));
  return el("a", { class: "button quiet", href, download: text("consent_file_name") }, text("consent_copy"));
}
