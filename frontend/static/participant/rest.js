// Between trials: how the last one went, and how far the session has come.

import { actions, button, card, el, heading, showPage } from "./dom.js";
import { sessionBar } from "./leave.js";
import { decodeCells, Picture } from "./picture.js";
import { advance } from "./session.js";
import { duration, figure, text } from "./texts.js";

const MOST_NAMES = 4;

export function showRest(state) {
  const { result, terms, trials_done, trials_planned } = state;
  const next = button(nextKey(state), advance(state), "primary");
  next.toggleAttribute("data-focus");
  const body = result
    ? outcome(result)
    : [
        heading(text("ready_title")),
        el("p", {}, text("ready", { ...terms, time_limit: duration(terms.time_limit_s) })),
      ];
  // The idle limit has been running since an abandoned image's deadline.
  const more = trials_done > 0 && trials_done < trials_planned && result.status !== "abandoned";
  const mayRest = text("rest", { idle_limit: duration(terms.idle_limit_s) });
  const page = card(body, actions(next, more && el("span", { class: "may-rest muted small" }, mayRest)));
  page.classList.add(result?.image ? "review" : "pause");
  const progress = el(
    "label",
    { class: "progress" },
    text("progress", { done: trials_done, trials: trials_planned }),
    el("progress", { value: trials_done, max: trials_planned }),
  );
  showPage("rest", sessionBar(progress), page);
}

function nextKey({ result, trials_done, trials_planned }) {
  if (!result) return "start_trials";
  return result.number === 0 || trials_done >= trials_planned ? "continue" : "next_trial";
}

function outcome(result) {
  const complete = result.status === "complete";
  const note = !complete && el("p", { class: "note warn" }, text(`trial_${result.status}`));
  const score = result.score != null && scoreLine(result);
  if (result.image) return review(result, note, score);
  const title = complete ? "result_title" : "result_unfinished_title";
  return [heading(text(title, result)), note, score];
}

function scoreLine({ score, max_score }) {
  const best = text("result_score", { max_score });
  return el("p", { class: "score" }, el("strong", {}, figure(score)), " ", best);
}

function review(result, note, score) {
  const { episodes, label } = result;
  const picture = new Picture(result, { role: "img", "aria-label": text("review_image_label") });
  picture.draw(decodeCells(result.image));
  const lookBack = (episode) => {
    picture.outline(episodes.slice(0, episode ?? episodes.length));
    picture.mark(episode && episodes[episode - 1]);
  };
  lookBack();
  const tiles = episodes.map((episode, index) => episodeTile(episode, index + 1, lookBack));
  const list = { class: "tiles", "aria-labelledby": "tiles-title", onpointerleave: () => lookBack() };
  return [
    el("div", { class: "verdict" }, heading(text("review_title", { label })), score, note),
    picture.element,
    tiles.length > 0 &&
      el(
        "div",
        { class: "by-episode" },
        el("h2", { id: "tiles-title" }, text("review_episodes")),
        el("ol", list, tiles),
      ),
  ];
}

function episodeTile({ classes, score }, number, lookBack) {
  const names = classes ?? [];
  const choice =
    names.length > MOST_NAMES ? text("review_many_classes", { count: names.length }) : names.join(", ");
  return el(
    "li",
    {
      class: score >= 1 ? "full" : score > 0 && "part",
      title: names.join(", "),
      onpointerenter: () => lookBack(number),
    },
    el("bdi", { translate: "no" }, choice || "–"),
    el("small", {}, text("review_points", { points: score ?? 0 })),
  );
}
