// Drops a press that was meant for the page before: the rest of a double click, or a held key.

const ECHO_MS = 800;
const REACH_PX = { mouse: 8, touch: 30, pen: 30 };

let last = null;
let turnedAt = 0;
let echo = null;

new MutationObserver(() => (turnedAt = performance.now())).observe(document.querySelector("main"), {
  childList: true,
});

/** The pointer has stayed where it last pressed, and something else has only just come under it. */
const isEcho = (event) =>
  last !== null &&
  event.timeStamp - Math.max(last.at, turnedAt) < ECHO_MS &&
  Math.hypot(event.clientX - last.x, event.clientY - last.y) <= (REACH_PX[event.pointerType] ?? 0) &&
  document.elementFromPoint(last.x, last.y) !== last.target;

function drop(event) {
  event.preventDefault();
  event.stopPropagation();
}

const capture = (name, listener) => addEventListener(name, listener, { capture: true });

capture("pointerdown", (event) => {
  echo = isEcho(event) ? event : null;
  if (echo) event.stopPropagation();
  else last = { x: event.clientX, y: event.clientY, at: event.timeStamp, target: event.target };
});

// A mouse counts its own double clicks. Not every browser counts a finger's.
capture("click", (event) => echo && (event.detail > 1 || echo.pointerType !== "mouse") && drop(event));

capture("keydown", (event) => {
  last = echo = null;
  if (event.repeat && event.key === "Enter" && !event.target.matches("textarea")) drop(event);
});
