// Plays a trial by keyboard: arrows and Enter to click, characters to choose, Enter for Next.

const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

// The cursor stays out of sight for people who point, lest it draw their clicks to it.
let device = null;
addEventListener("pointerdown", () => (device = "pointer"), { capture: true });
addEventListener("keydown", (event) => event.key === "Tab" && (device = "keyboard"), { capture: true });

export const usingKeyboard = () => device === "keyboard";

function aim(view, event) {
  const arrow = ARROWS[event.key];
  const reveals = ["Enter", " "].includes(event.key) && !event.target.matches("button");
  if (!arrow && !reveals) return false;
  // For someone who points, an Enter too many only shows the cursor: it must not spend a glimpse.
  const unaimed = device === "pointer";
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
  const onButton = event.target.matches("button");
  if (event.key === "Enter" && !onButton) view.next(event);
  else if (event.key === "ArrowDown") view.nextButton.focus();
  else if (ARROWS[event.key]) view.classes.moveFocus(event.key === "ArrowLeft" ? -1 : 1);
  else return event.key === " " && !onButton; // would scroll the canvas away
  return true;
}

export function handleKey(view, event) {
  const shortcut = event.metaKey || ((event.ctrlKey || event.altKey) && !event.getModifierState("AltGraph"));
  if (shortcut || document.querySelector("dialog[open]")) return;
  const isCharacter = /^\S$/u.test(event.key);
  const handled = isCharacter
    ? event.repeat || view.classes.type(event.key)
    : { click: aim, choose }[view.step]?.(view, event);
  if (handled) event.preventDefault();
}
