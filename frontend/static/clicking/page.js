// Runs a session of the click task, and shows the review of each trial.

import { runSession } from "../participant/main.js"; // first, so that it hears each press before the task does
import { el, heading } from "../participant/dom.js";
import { text } from "../participant/texts.js";
import { howToPlay } from "./instructions.js";
import { bytesOf } from "./layers.js";
import { Picture } from "./picture.js";
import { closeTrial, position, showTrial } from "./trial.js";

const MOST_NAMES = 4;

function review(result, note, score) {
  const { episodes, image, label, status, max_score } = result;
  if (!episodes) return null;
  const picture = image && new Picture(result, { role: "img", "aria-label": text("review_image_label") });
  picture?.draw({ cells: bytesOf(image) });
  const centres = episodes.map(({ row, col }) => [row, col]);
  const lookBack = (episode) => {
    picture?.outline(centres.slice(0, episode));
    picture?.mark(episode && centres[episode - 1]);
  };
  lookBack();
  const tiles = episodes.map((episode, index) => episodeTile(episode, index + 1, lookBack));
  const list = { class: "tiles", "aria-labelledby": "tiles-title", onpointerleave: () => lookBack() };
  const count = status === "complete" ? max_score - episodes.length : 0;
  return [
    el("div", { class: "verdict" }, heading(text("review_title", { label })), score, note),
    picture?.element,
    tiles.length > 0 &&
      el(
        "div",
        { class: "by-episode" },
        el("h2", { id: "tiles-title" }, text("review_episodes")),
        el("ol", list, tiles),
        count > 0 &&
          el("p", { class: "small" }, text("review_spared", { count, points: count * episodes.at(-1).score })),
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

runSession({ showTrial, closeTrial, position, howToPlay, review });
