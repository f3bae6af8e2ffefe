// Draws a grid or a full-size picture. Outlines lie in a layer above it, so the canvas holds the server's pixels alone.

import { el, svg } from "../participant/dom.js";

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** The clicks whose glimpses show in a view. */
export const showing = ({ clicks, patches }) => clicks.slice(clicks.length - patches.length);

export class Picture {
  constructor(geometry, attributes) {
    const { rows, cols, cell_px, is_picture } = geometry;
    Object.assign(this, { geometry, rows, cols, cellPx: cell_px });
    this.canvas = el("canvas", { width: cols * cell_px, height: rows * cell_px, ...attributes });
    this.context = this.canvas.getContext("2d");
    this.revealed = svg("path", { class: "revealed" });
    this.marker = svg("path", { class: "marker" });
    const layer = { viewBox: `0 0 ${cols} ${rows}`, preserveAspectRatio: "none", "aria-hidden": "true" };
    this.element = el(
      "div",
      { class: `picture ${is_picture ? "full-size" : ""}` },
      this.canvas,
      svg("svg", layer, this.revealed, this.marker),
    );
    this.sizeIn(this.element);
  }

  sizeIn({ style }) {
    style.setProperty("--width", `${this.canvas.width}px`);
    style.setProperty("--aspect", this.cols / this.rows);
  }

  /** Widens the page for the picture, which shrinks only so far that its card, and `sparePx`, are in view. */
  fitWindow(card, sparePx) {
    const { body } = document;
    this.sizeIn(body);
    body.classList.add("with-picture");
    const restPx = card.getBoundingClientRect().bottom - this.element.offsetHeight + sparePx;
    body.style.setProperty("--rest", `${Math.ceil(restPx)}px`);
  }

  leaveWindow() {
    document.body.classList.remove("with-picture");
    document.body.style.removeProperty("--rest");
  }

  clear() {
    this.context.clearRect(0, 0, this.canvas.width, this.canvas.height);
    this.outline([]);
  }

  /** Takes a grid's grey `cells`, or a picture's `background` and `glimpses`. */
  draw({ cells, background, glimpses = [] }) {
    const { context, canvas, cols, cellPx } = this;
    cells?.forEach((grey, index) => {
      context.fillStyle = `rgb(${grey},${grey},${grey})`;
      context.fillRect((index % cols) * cellPx, Math.floor(index / cols) * cellPx, cellPx, cellPx);
    });
    if (background) context.drawImage(background, 0, 0, canvas.width, canvas.height);
    for (const [[top, left], pixels] of glimpses) context.drawImage(pixels, left, top);
  }

  /** Around the glimpses at these pairs of row and column. Lines would clutter a picture, so it has the last. */
  outline(centres) {
    this.revealed.setAttribute("d", this.border(this.geometry.is_picture ? centres.slice(-1) : centres));
  }

  /** Frames one glimpse, or none. */
  mark(centre) {
    this.marker.setAttribute("d", centre ? this.border([centre]) : "");
  }

  border(centres) {
    return this.geometry.is_picture ? centres.map((each) => this.frame(each)).join("") : this.edges(centres);
  }

  frame([row, col]) {
    const side = this.geometry.patch_cells;
    const [left, half] = [col + 0.5 - side / 2, side / 2];
    return this.geometry.aperture === "round"
      ? `M${left} ${row + 0.5}a${half} ${half} 0 0 0 ${side} 0a${half} ${half} 0 0 0 ${-side} 0`
      : `M${left} ${row + 0.5 - half}h${side}v${side}h${-side}z`;
  }

  /** Along the cells of these glimpses that lie on the grid. */
  edges(centres) {
    const cells = new Set();
    const { row_cells, patch_cells } = this.geometry;
    for (const [centreRow, centreCol] of centres) {
      row_cells.forEach((count, down) => {
        const [row, left] = [centreRow + down - (patch_cells - 1) / 2, centreCol - (count - 1) / 2];
        if (row < 0 || row >= this.rows) return;
        for (let col = Math.max(left, 0); col < Math.min(left + count, this.cols); col++) {
          cells.add(row * this.cols + col);
        }
      });
    }
    let path = "";
    for (const index of cells) {
      const [row, col] = [Math.floor(index / this.cols), index % this.cols];
      if (!cells.has(index - this.cols)) path += `M${col} ${row}h1`;
      if (!cells.has(index + this.cols)) path += `M${col} ${row + 1}h1`;
      if (col === 0 || !cells.has(index - 1)) path += `M${col} ${row}v1`;
      if (col === this.cols - 1 || !cells.has(index + 1)) path += `M${col + 1} ${row}v1`;
    }
    return path;
  }

  moved([row, col], down, across) {
    return [clamp(row + down, 0, this.rows - 1), clamp(col + across, 0, this.cols - 1)];
  }

  /** A pointer's place on the unscaled canvas, through its live box: right under any zoom or scroll. */
  pointAt({ clientX, clientY }) {
    const box = this.canvas.getBoundingClientRect();
    const along = (offset, shown, size) =>
      clamp(Math.floor((offset * size * 100) / shown), 0, size * 100 - 1) / 100;
    return {
      x_px: along(clientX - box.left, box.width, this.canvas.width),
      y_px: along(clientY - box.top, box.height, this.canvas.height),
    };
  }

  cellAt({ x_px, y_px }) {
    return [Math.floor(y_px / this.cellPx), Math.floor(x_px / this.cellPx)];
  }

  centreOf([row, col]) {
    return { x_px: (col + 0.5) * this.cellPx, y_px: (row + 0.5) * this.cellPx };
  }
}
