// One loop for the operator and the taker: show a view, send an action, show the next view.

import { byId, drawFeedback, drawQuestion, drawScores } from "./draw.js";
import { onMark } from "./marking.js";

const main = document.querySelector("main");
const isOperator = main.dataset.role === "operator";
const KEYS = isOperator ? { y: "yes", n: "no", a: "ambiguous", u: "undo" } : { y: "yes", n: "no" };
const NO_SERVER =
  "The program does not answer. Earlier answers are stored: run the command again and open the address it prints.";

let view = null;
let hasImage = false;

const isBusy = () => main.getAttribute("aria-busy") === "true";

function showProblem(text) {
  byId("problem").textContent = text;
  byId("problem").hidden = !text;
}

async function exchange(path, options) {
  main.setAttribute("aria-busy", "true");
  try {
    const response = await fetch(path, options);
    const reply = await response.json();
    if (response.ok) await show(reply);
    else showProblem(reply.error);
  } catch {
    showProblem(NO_SERVER);
  } finally {
    main.setAttribute("aria-busy", "false");
  }
}

function act(action, box) {
  if (!view || isBusy() || !isAllowed(action)) return;
  exchange("action", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ turn: view.turn, do: action, box }),
  });
}

function isAllowed(action) {
  if (action === "undo") return view.can_undo;
  return !view.finished && (hasImage || action === "skip");
}

async function show(next) {
  if (!next.finished && (next.scene !== view?.scene || !hasImage)) await loadImage(next.scene);
  view = next;
  showProblem(view.finished || hasImage ? "" : `Image ${view.scene + 1} cannot be read.`);
  byId("work").hidden = Boolean(view.finished);
  byId("finished").hidden = !view.finished;
  for (const button of document.querySelectorAll("[data-do]")) button.disabled = !isAllowed(button.dataset.do);
  if (view.finished) return showEnd();
  drawQuestion(view);
  if (isOperator) adviseOperator();
  else tellTruth();
}

async function loadImage(scene) {
  const image = byId("image");
  image.src = `image/${scene}`;
  hasImage = await image.decode().then(() => true, () => false);
  if (hasImage) byId("scene").style.setProperty("--aspect", image.naturalWidth / image.naturalHeight);
}

function showEnd() {
  byId("place").textContent = "";
  if (isOperator) byId("file").textContent = view.file;
  else drawScores(view.scores);
  byId("finished").querySelector("h2").focus();
}

function adviseOperator() {
  const newest = view.objects.at(-1);
  byId("scene").classList.toggle("markable", Boolean(newest));
  if (newest && !newest.marked) drawFeedback(`To keep track of ${newest.name}, drag a box round it.`, "warn");
  else drawFeedback("If the image does not settle it, choose Ambiguous and get another question.");
}

function tellTruth() {
  if (!view.previous) return drawFeedback("After each answer you are told the truth.");
  const { right, truth } = view.previous;
  const text = `Your last answer was ${right ? "right" : "wrong"}: the truth is ${truth ? "yes" : "no"}.`;
  drawFeedback(text, right ? "good" : "bad");
}

main.addEventListener("click", (event) => {
  const button = event.target.closest("[data-do]");
  // The second half of a double click would answer a question that nobody has read.
  if (button && event.detail < 2) act(button.dataset.do);
});
document.addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter") event.preventDefault();
  const action = KEYS[event.key.toLowerCase()];
  if (action && !event.repeat && !event.ctrlKey && !event.metaKey && !event.altKey) act(action);
});
if (isOperator) onMark((box) => act("mark", box));

exchange("view");
