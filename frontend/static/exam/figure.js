// A picture with a question's region and objects, and the measures that the question speaks of.

import { el } from "../participant/dom.js";
import { text } from "../participant/texts.js";
import { box, createScene } from "../turing/scene.js";

export class Figure {
  constructor(picture) {
    this.element = el("div", { class: "figure" });
    this.scene = createScene(this.element);
    this.scene.image.alt = text("exam_picture_label");
    this.loaded = this.scene.load(picture);
  }

  draw({ region, objects = [], shares = [] }) {
    this.scene.draw({ region, objects, grid: shares.length > 0 });
    const subject = region ?? objects.find((each) => each.asked)?.box;
    this.scene.overlay.append(...shares.map(([measure, share], index) => yardstick(measure, share, subject, index)));
    return this;
  }
}

/** A bar as long as the share, at the corner of what is asked about; or a line that far down the image. */
function yardstick(measure, share, [left, top], index) {
  const from = (edge) => Math.max(0, Math.min(edge, 1 - share));
  const step = 0.07 * index;
  const [x, y] = [Math.min(left + step, 0.98), Math.min(top + step, 0.98)];
  const edges = {
    height: [x, from(top), x, from(top) + share],
    width: [from(left), y, from(left) + share, y],
    bottom: [0, share, 1, share],
  }[measure];
  const bar = box(edges, "yardstick", measure, edges[measure === "height" ? 3 : 2] > 0.85 && "at-end");
  bar.append(el("span", {}, `${Math.round(share * 1000) / 10}%`));
  return bar;
}
