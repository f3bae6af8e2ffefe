// The operator's loop: show a view, send an action, show the next view.

import { onMark } from "./marking.js";
import { createScene, element } from "./scene.js";

const KEYS = { y: "yes", n: "no", a: "ambiguous", u: "undo" };
const UNDOES = { answer: "answer", ambiguous: "answer", mark: "box", skip: "skip", revisit: "return" };
const NO_SERVER =
  "The program does not answer. Earlier answers are stored: run the command again and open the address it prints.";

const byId = (id) => document.getElementById(id);
const main = document.querySelector("main");
const scene = createScene(byId("stage"));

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

function act(action, details = {}) {
  if (!view || isBusy() || !isAllowed(action)) return;
  exchange("action", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ turn: view.turn, do: action, ...details }),
  });
}

function isAllowed(action) {
  if (action === "undo") return Boolean(view.undo);
  if (action === "revisit") return true;
  return !view.finished && (hasImage || action === "skip");
}

async function show(next) {
  if (!next.finished && (next.scene !== view?.scene || !hasImage)) hasImage = await scene.load(`image/${next.scene}`);
  view = next;
  showProblem(view.finished || hasImage ? "" : `${view.name} cannot be read. Replace it and reload, or skip it.`);
  byId("work").hidden = Boolean(view.finished);
  byId("finished").hidden = !view.finished;
  drawSkipped();
  for (const word of document.querySelectorAll(".undoes")) word.textContent = UNDOES[view.undo] ?? "";
  for (const button of document.querySelectorAll("[data-do]")) button.disabled = !isAllowed(button.dataset.do);
  if (view.finished) drawEnd();
  else drawQuestion();
}

function drawQuestion() {
  byId("place").textContent = `Image ${view.scene + 1} of ${view.scenes} · question ${view.question.number}`;
  byId("question").textContent = view.question.text;
  scene.draw(view);
  byId("objects").replaceChildren(
    ...view.objects.map((each) => element("li", `#${each.number}: the ${each.description}`, each.asked && "asked")),
  );
  byId("history").replaceChildren(
    ...view.history.map((step) => element("li", `${step.text} ${step.answer ? "Yes" : "No"}.`)),
  );
  const newest = view.objects.at(-1);
  const wantsBox = Boolean(newest && !newest.marked);
  scene.root.classList.toggle("markable", Boolean(newest));
  byId("feedback").classList.toggle("warn", wantsBox);
  byId("feedback").textContent = wantsBox
    ? `To keep track of ${newest.name}, drag a box round it.`
    : "If the image does not settle it, choose Ambiguous and get another question.";
}

function drawSkipped() {
  byId("skipped").hidden = !view.skipped.length;
  byId(view.finished ? "finished" : "known").append(byId("skipped"));
  byId("returns").replaceChildren(
    ...view.skipped.map((each) => {
      const button = element("button", `Image ${each.scene + 1}: ${each.name}`, "quiet");
      Object.assign(button.dataset, { do: "revisit", scene: each.scene });
      return button;
    }),
  );
}

function drawEnd() {
  const heading = byId("finished").querySelector("h2");
  heading.textContent = view.skipped.length ? "Every image is done or skipped" : "Every image is done";
  byId("place").textContent = "";
  byId("file").textContent = view.file;
  byId("written").hidden = !view.file;
  byId("empty").hidden = Boolean(view.file);
  heading.focus();
}

main.addEventListener("click", (event) => {
  const button = event.target.closest("[data-do]");
  // The second half of a double click would answer a question that nobody has read.
  if (button && event.detail < 2) act(button.dataset.do, { scene: button.dataset.scene });
});
document.addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter") event.preventDefault();
  const action = KEYS[event.key.toLowerCase()];
  if (action && !event.repeat && !event.ctrlKey && !event.metaKey && !event.altKey) act(action);
});
onMark(scene, (box) => act("mark", { box }));

exchange("view");
