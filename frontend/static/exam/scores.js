// The end of a sitting with `turing run`. The command keeps serving while this page asks for its scores.

import { card, el, heading, showPage } from "../participant/dom.js";
import { token } from "../participant/identity.js";
import { watchIdleLimit } from "../participant/idle.js";
import { text } from "../participant/texts.js";
import { lastTruth } from "./review.js";

const KINDS = ["existence", "uniqueness", "attribute", "relation"];
const ASK_EVERY_MS = 1500;

let asking = null;

const percent = (share) => Math.round(share * 100);

function table(scores) {
  const number = { class: "number" };
  const cell = (share, [low, high]) =>
    el("td", number, `${percent(share)}% `, el("span", { class: "muted" }, `${percent(low)}–${percent(high)}%`));
  const row = (kind, score) =>
    score &&
    el(
      "tr",
      {},
      el("th", { scope: "row" }, text(`exam_kind_${kind}`)),
      el("td", number, score.questions),
      cell(score.accuracy, score.interval),
      cell(score.blind_accuracy, score.blind_interval),
    );
  const headings = ["questions", "you", "blind"].map((key) => el("th", number, text(`exam_scores_${key}`)));
  return el(
    "table",
    { id: "scores" },
    el("thead", {}, el("tr", {}, el("th", {}, text("exam_scores_kind")), headings)),
    el("tbody", {}, KINDS.map((kind) => row(kind, scores.by_kind[kind])), row("all", scores)),
  );
}

export function showScores({ result }) {
  const place = el("div");
  watchIdleLimit(null);
  showPage("scores", card(result?.question && lastTruth(result), heading(text("exam_scores_title")), place));

  async function ask() {
    const response = await fetch("/sitting/scores", { headers: { Authorization: `Bearer ${token}` } });
    const { name, scores } = await response.json();
    if (place.firstChild) return;
    const note = el("p", { class: "muted small" }, text(scores ? "exam_scores_note" : "exam_scores_none", { name }));
    place.append(...(scores ? [table(scores), note] : [note]));
  }

  const keepAsking = () => ask().catch(() => clearInterval(asking)); // the command has ended
  clearInterval(asking);
  asking = setInterval(keepAsking, ASK_EVERY_MS);
  keepAsking();
}
