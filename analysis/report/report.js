const STEP_MS = 700;

for (const chart of document.querySelectorAll(".chart")) {
  Object.assign(chart.querySelector("a"), { href: chart.querySelector("img").src, hidden: false });
}

// Phones hide their scroll bars, so say when there is more to the side.
const watcher = new ResizeObserver((entries) => {
  const mark = (box) => box.classList.toggle("overflowing", box.scrollWidth > box.clientWidth + 1);
  requestAnimationFrame(() => entries.forEach((entry) => mark(entry.target))); // marking resizes it again
});
document.querySelectorAll(".scrolls").forEach((box) => watcher.observe(box));

// For browsers whose style sheets cannot unfold a table.
addEventListener("beforeprint", () => {
  const folded = document.querySelectorAll("details:not([open])");
  folded.forEach((details) => (details.open = true));
  addEventListener("afterprint", () => folded.forEach((details) => (details.open = false)), { once: true });
});

for (const replay of document.querySelectorAll(".replay")) {
  const frames = replay.querySelectorAll(".frame");
  const slider = replay.querySelector("input");
  const button = replay.querySelector("button");
  let timer = null;

  const show = (episode) => {
    slider.value = episode;
    frames.forEach((frame, index) => (frame.hidden = index + 1 !== episode));
  };
  const atEnd = () => slider.valueAsNumber === frames.length;
  const pause = () => {
    clearInterval(timer);
    timer = null;
    button.textContent = "Play";
  };
  const play = () => {
    if (atEnd()) show(1);
    timer = setInterval(() => (atEnd() ? pause() : show(slider.valueAsNumber + 1)), STEP_MS);
    button.textContent = "Pause";
  };

  button.addEventListener("click", () => (timer ? pause() : play()));
  slider.addEventListener("input", () => {
    pause();
    show(slider.valueAsNumber);
  });
}
