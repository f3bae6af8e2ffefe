// Steps through the frames of a trial, which are all in the page. Those of full-size pictures load a little ahead.

const STEP_MS = 600;
const page = document.querySelector("#dashboard");
const slider = () => document.querySelector("#step");

let player = null;

function show(step = slider()?.valueAsNumber) {
  if (!slider()) return;
  slider().value = step; // which also clamps it
  const frames = [...document.querySelectorAll(".frames figure")];
  const shown = frames[slider().valueAsNumber];
  for (const frame of frames) frame.hidden = frame !== shown;
  const from = Math.max(slider().valueAsNumber - 1, 0);
  for (const frame of frames.slice(from, from + 4)) frame.querySelector("img").loading = "eager";
  for (const row of document.querySelectorAll(".episodes tbody tr")) {
    row.classList.toggle("now", row.dataset.episode === shown.dataset.episode);
  }
  slider().setAttribute("aria-valuetext", shown.querySelector("figcaption").textContent);
}

const atEnd = () => !slider() || slider().value === slider().max;

function stop() {
  clearInterval(player);
  player = null;
  document.querySelector("#play")?.replaceChildren("Play");
}

function play(button) {
  show(atEnd() ? 0 : slider().valueAsNumber + 1);
  button.textContent = "Pause";
  player = setInterval(() => (atEnd() ? stop() : show(slider().valueAsNumber + 1)), STEP_MS);
}

page.addEventListener("click", ({ target }) => {
  if (target.id === "play") return player ? stop() : play(target);
  const row = target.closest(".episodes tbody tr");
  if (!row && !target.dataset.move) return;
  stop();
  show(row ? Number(row.dataset.step) : slider().valueAsNumber + Number(target.dataset.move));
});
page.addEventListener("input", ({ target }) => {
  if (target !== slider()) return;
  stop();
  show();
});
page.addEventListener("updated", () => show());
show();
