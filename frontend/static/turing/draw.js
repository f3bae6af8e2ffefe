// Draws what the server says. Nothing here knows an answer before the server does.

export const byId = (id) => document.getElementById(id);

function element(tag, text = "", ...classes) {
  const made = document.createElement(tag);
  made.textContent = text;
  made.className = classes.filter(Boolean).join(" ");
  return made;
}

export function box([left, top, right, bottom], ...classes) {
  const made = element("div", "", "box", ...classes);
  const shares = { left, top, width: right - left, height: bottom - top };
  for (const [side, share] of Object.entries(shares)) made.style[side] = `${share * 100}%`;
  return made;
}

export function drawQuestion(view) {
  byId("place").textContent = `Image ${view.scene + 1} of ${view.scenes} · question ${view.question.number}`;
  byId("question").textContent = view.question.text;
  byId("overlay").replaceChildren(...objectBoxes(view.objects), ...(view.region ? [box(view.region, "region")] : []));
  byId("objects").replaceChildren(
    ...view.objects.map((each) => element("li", `#${each.number}: the ${each.description}`, each.asked && "asked")),
  );
  byId("history").replaceChildren(
    ...view.history.map((step) => element("li", `${step.text} ${step.answer ? "Yes" : "No"}.`)),
  );
}

// Objects that were found in the same region share one box.
function objectBoxes(objects) {
  const boxes = new Map();
  for (const each of objects) {
    const place = String(each.box);
    if (!boxes.has(place)) boxes.set(place, box(each.box, "object", each.marked && "marked"));
    boxes.get(place).append(element("span", `#${each.number}`, each.asked && "asked"));
    if (each.asked) boxes.get(place).classList.add("asked");
  }
  return boxes.values();
}

export function drawFeedback(text, tone = "") {
  byId("feedback").textContent = text;
  byId("feedback").className = `note small ${tone}`;
}

export function drawScores(scores) {
  const percent = (share) => Math.round(share * 100);
  const cell = (share, [low, high]) => {
    const made = element("td", `${percent(share)}%`, "number");
    made.append(element("span", `${percent(low)}–${percent(high)}%`, "muted", "small"));
    return made;
  };
  const kinds = ["existence", "uniqueness", "attribute", "relation"].filter((kind) => kind in scores.by_kind);
  const rows = [...kinds.map((kind) => [kind, scores.by_kind[kind]]), ["all", scores]].map(([kind, score]) => {
    const row = element("tr");
    row.append(
      element("th", kind[0].toUpperCase() + kind.slice(1)),
      element("td", score.questions, "number"),
      cell(score.accuracy, score.interval),
      cell(score.blind_accuracy, score.blind_interval),
    );
    return row;
  });
  byId("scores").replaceChildren(...rows);
}
