// Plays a trial by keyboard: arrows and Enter to click, characters to choose or rate, Enter for Next.

const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
const DOUBLE_PRESS_MS = 400;
const STRIDES_PER_PATCH = 5; // on a picture, where a cell is one pixel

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
    const { patch_cells, is_picture } = view.trial;
    const stride = event.shiftKey ? patch_cells : is_picture ? Math.ceil(patch_cells / STRIDES_PER_PATCH) : 1;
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
  else if (event.key === "Enter" && !onButton) view.next(event, { sure: event.shiftKey });
  else if (event.key === " " && !onButton) classes.endWord();
  else if (["Escape", "Backspace"].includes(event.key)) classes.endWord();
  else if (event.key === "ArrowDown") view.foot.nextButton.focus();
  else if (ARROWS[event.key]) classes.moveFocus(event.key === "ArrowLeft" ? -1 : 1);
  else return false;
  return true;
}

function type(view, event) {
  if (event.repeat) return true;
  if (!view.classes?.type(event.key)) return false;
  view.picture.canvas.focus({ preventScroll: true }); // so that Enter means Next, whatever had the focus
  return true;
}

function goOn(view, event) {
  if (event.key !== "Enter" || event.target.matches("button")) return false;
  view.next(event);
  return true;
}

const rate = (view, event) => view.rating.type(event.key) || goOn(view, event);

function handlerFor({ step }, { key }) {
  if (step === "rate") return rate;
  return /^\S$/u.test(key) ? type : { click: aim, choose, end: goOn }[step];
}

export function handleKey(view, event) {
  const shortcut = event.metaKey || ((event.ctrlKey || event.altKey) && !event.getModifierState("AltGraph"));
  if (shortcut || document.querySelector("dialog[open]") || event.target.matches("textarea")) return;
  if (handlerFor(view, event)?.(view, event)) event.preventDefault();
}
