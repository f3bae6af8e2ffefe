// Draws cells on a canvas. Outlines lie in a layer above it, so the canvas holds the server's pixels alone.
// A patch is the server's: its top, left, bottom and right edges, in cells.

import { el, svg } from "../participant/dom.js";

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export class Picture {
  constructor({ rows, cols, cell_px }, attributes) {
    Object.assign(this, { rows, cols, cellPx: cell_px });
    this.canvas = el("canvas", { width: cols * cell_px, height: rows * cell_px, ...attributes });
    this.revealed = svg("path", { class: "revealed" });
    this.marker = svg("path", { class: "marker" });
    const layer = { viewBox: `0 0 ${cols} ${rows}`, preserveAspectRatio: "none", "aria-hidden": "true" };
    this.element = el(
      "div",
      { class: "picture" },
      this.canvas,
      svg("svg", layer, this.revealed, this.marker),
    );
    this.element.style.setProperty("--width", `${this.canvas.width}px`);
    this.element.style.setProperty("--aspect", cols / rows);
  }

  draw(base64) {
    const cells = Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0));
    const context = this.canvas.getContext("2d");
    cells.forEach((grey, index) => {
      const [row, col] = [Math.floor(index / this.cols), index % this.cols];
      context.fillStyle = `rgb(${grey},${grey},${grey})`;
      context.fillRect(col * this.cellPx, row * this.cellPx, this.cellPx, this.cellPx);
    });
  }

  outline(patches) {
    this.revealed.setAttribute("d", this.border(patches));
  }

  /** Frames one patch, or none. */
  mark(patch) {
    this.marker.setAttribute("d", patch ? this.border([patch]) : "");
  }

  /** Around as much of these patches as lies on the canvas. */
  border(patches) {
    const cells = new Set();
    for (const [top, left, bottom, right] of patches) {
      for (let row = Math.max(top, 0); row < Math.min(bottom, this.rows); row++) {
        for (let col = Math.max(left, 0); col < Math.min(right, this.cols); col++) cells.add(row * this.cols + col);
      }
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

  moved({ row, col }, down, across) {
    return { row: clamp(row + down, 0, this.rows - 1), col: clamp(col + across, 0, this.cols - 1) };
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
    return { row: Math.floor(y_px / this.cellPx), col: Math.floor(x_px / this.cellPx) };
  }

  centreOf({ row, col }) {
    return { x_px: (col + 0.5) * this.cellPx, y_px: (row + 0.5) * this.cellPx };
  }
}
