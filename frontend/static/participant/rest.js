// Between trials: how the last one went, and how far the session has come.

import { actions, button, card, el, heading, showPage } from "./dom.js";
import { sessionBar } from "./leave.js";
import { advance, task } from "./session.js";
import { duration, durations, figure, text } from "./texts.js";

export function showRest(state) {
  const { result, change, terms, trials_done, trials_planned } = state;
  const next = button(nextKey(state), advance(state), "primary");
  next.toggleAttribute("data-focus", !change); // or a habitual Enter would skip the new rules
  const review = result && task.review(result, noteOn(result), scoreLine(result));
  const body = review ?? (result ? outcome(result) : ready(terms));
  // The idle limit has been running since an abandoned image's deadline.
  const more = trials_done > 0 && trials_done < trials_planned && result.status !== "abandoned";
  const mayRest = text("rest", { idle_limit: duration(terms.idle_limit_s) });
  const onward = actions(next, more && el("span", { class: "may-rest muted small" }, mayRest));
  const page = card(body, change && wordOfChange(change), onward);
  page.classList.add(review ? "review" : "pause");
  const progress = el(
    "label",
    { class: "progress" },
    text("progress", { done: trials_done, trials: trials_planned }),
    el("progress", { value: trials_done, max: trials_planned }),
  );
  showPage("rest", sessionBar(progress), page);
  page.querySelector(".change")?.scrollIntoView({ block: "center" });
}

const wordOfChange = ({ title, lines }) =>
  el(
    "section",
    { class: "note warn change", tabindex: -1, "data-focus": true, "aria-labelledby": "change-title" },
    el("h2", { id: "change-title" }, title),
    lines.map((line) => el("p", {}, line)),
  );

function nextKey({ result, trials_done, trials_planned }) {
  if (!result) return "start_trials";
  return result.number === 0 || trials_done >= trials_planned ? "continue" : "next_trial";
}

const ready = (terms) => [
  heading(text("ready_title")),
  el("p", {}, text("ready", { ...terms, ...durations(terms) })),
];

function outcome(result) {
  const title = result.status === "complete" ? "result_title" : "result_unfinished_title";
  return [heading(text(title, result)), noteOn(result), scoreLine(result)];
}

const noteOn = ({ status }) => status !== "complete" && el("p", { class: "note warn" }, text(`trial_${status}`));

function scoreLine({ score, max_score }) {
  if (score == null) return null;
  const best = text("result_score", { max_score });
  return el("p", { class: "score" }, el("strong", {}, figure(score)), " ", best);
}
