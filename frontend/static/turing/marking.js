// The operator drags a box round the newest object.

import { box } from "./scene.js";

const SMALLEST = 0.005;

export function onMark({ root: scene, overlay }, report) {
  let start = null;
  let outline = null;

  function point(event) {
    const area = scene.getBoundingClientRect();
    const within = (share) => Math.min(Math.max(share, 0), 1);
    return { x: within((event.clientX - area.left) / area.width), y: within((event.clientY - area.top) / area.height) };
  }

  function edges(event) {
    const { x, y } = point(event);
    return [Math.min(start.x, x), Math.min(start.y, y), Math.max(start.x, x), Math.max(start.y, y)];
  }

  function stop() {
    outline?.remove();
    start = outline = null;
  }

  scene.addEventListener("pointerdown", (event) => {
    if (event.button !== 0 || !scene.classList.contains("markable")) return;
    start = point(event);
    scene.setPointerCapture(event.pointerId);
  });
  scene.addEventListener("pointermove", (event) => {
    if (!start) return;
    outline?.remove();
    outline = overlay.appendChild(box(edges(event), "marked", "asked"));
  });
  scene.addEventListener("pointerup", (event) => {
    if (!start) return;
    const [left, top, right, bottom] = edges(event);
    stop();
    if (right - left > SMALLEST && bottom - top > SMALLEST) report([left, top, right, bottom]);
  });
  scene.addEventListener("pointercancel", stop);
}
