// Plays a trial by keyboard: arrows and Enter to click, characters to choose, Enter for Next.

const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
const DOUBLE_PRESS_MS = 400;

// The cursor stays out of sight for people who point, lest it draw their clicks to it.
let device = null;
addEventListener("pointerdown", () => (device = "pointer"), { capture: true });
addEventListener("keydown", (event) => event.key === "Tab" && (device = "keyboard"), { capture: true });

// Enter pressed twice, on Start or Next, would spend a glimpse wherever the cursor happens to be.
let lastKey = null;
let doubled = false;
addEventListener(
  "keydown",
  (event) => {
    doubled = event.key === lastKey?.key && event.timeStamp - lastKey.at < DOUBLE_PRESS_MS;
    lastKey = { key: event.key, at: event.timeStamp };
  },
  { capture: true },
);

export const usingKeyboard = () => device === "keyboard";

function aim(view, event) {
  const arrow = ARROWS[event.key];
  const reveals = ["Enter", " "].includes(event.key) && !event.target.matches("button");
  if (!arrow && !reveals) return false;
  // For someone who points, an Enter too many only shows the cursor: it must not spend a glimpse.
  const unaimed = device === "pointer" || doubled;
  device = "keyboard";
  if (arrow) {
    const stride = event.shiftKey ? view.trial.patch_cells : 1;
    view.cursor = view.picture.moved(view.cursor, arrow[0] * stride, arrow[1] * stride);
  }
  view.picture.canvas.focus();
  view.showAim();
  if (reveals && !unaimed && !event.repeat) view.click(view.picture.centreOf(view.cursor), "keyboard", event);
  return true;
}

function choose(view, event) {
  const { classes } = view;
  const onButton = event.target.matches("button");
  if (event.key === " " && !onButton && classes.type(" ")) return true; // within a name of several words
  if (["Enter", " "].includes(event.key) && !onButton && classes.undecided) view.nudge();
  else if (event.key === "Enter" && !onButton) view.next(event);
  else if (event.key === " " && !onButton) classes.endWord();
  else if (["Escape", "Backspace"].includes(event.key)) classes.endWord();
  else if (event.key === "ArrowDown") view.nextButton.focus();
  else if (ARROWS[event.key]) classes.moveFocus(event.key === "ArrowLeft" ? -1 : 1);
  else return false;
  return true;
}

function type(view, event) {
  if (event.repeat) return true;
  if (!view.classes.type(event.key)) return false;
  view.picture.canvas.focus({ preventScroll: true }); // so that Enter means Next, whatever had the focus
  return true;
}

export function handleKey(view, event) {
  const shortcut = event.metaKey || ((event.ctrlKey || event.altKey) && !event.getModifierState("AltGraph"));
  if (shortcut || document.querySelector("dialog[open]")) return;
  const handle = /^\S$/u.test(event.key) ? type : { click: aim, choose }[view.step];
  if (handle?.(view, event)) event.preventDefault();
}
