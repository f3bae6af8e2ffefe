// A scene with its region and numbered objects, for the operator and for those who take an exam.
// The numbers stand in a rail above the picture, because on a phone they would be as large as what they name.

const FEWEST_SLOTS = 7;

export function element(tag, text = "", ...classes) {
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

export function createScene(parent) {
  const root = parent.appendChild(element("div", "", "scene"));
  const image = Object.assign(element("img"), { alt: "The scene", draggable: false });
  const overlay = element("div", "", "overlay");
  root.append(image, overlay);

  async function load(source) {
    image.src = source;
    const isRead = await image.decode().then(() => true, () => false);
    if (isRead) root.style.setProperty("--aspect", image.naturalWidth / image.naturalHeight);
    return isRead;
  }

  function draw({ region, objects = [], grid = false }) {
    const places = labelPlaces(objects);
    overlay.classList.toggle("grid", grid);
    overlay.replaceChildren(
      leaders(objects, places),
      ...objects.map((each) => box(each.box, "object", each.marked && "marked", each.asked && "asked")),
      ...objects.map((each, index) => label(each, places[index])),
      ...(region ? [box(region, "region")] : []),
    );
  }

  return { root, image, overlay, load, draw };
}

// Each number takes the free slot nearest to the middle of its box, and keeps it as more objects are found.
function labelPlaces(objects) {
  const count = Math.max(objects.length, FEWEST_SLOTS);
  const free = Array.from({ length: count }, (_, slot) => (slot + 0.5) / count);
  return objects.map(({ box: [left, , right] }) => {
    const distances = free.map((place) => Math.abs(place - (left + right) / 2));
    return free.splice(distances.indexOf(Math.min(...distances)), 1)[0];
  });
}

function label(object, place) {
  const made = element("span", `#${object.number}`, "label", object.asked && "asked");
  made.style.left = `${place * 100}%`;
  return made;
}

// A thin line leads from each number to a dot on the top edge of its box.
function leaders(objects, places) {
  const drawing = shape("svg", { "aria-hidden": "true" });
  objects.forEach(({ box: [left, top, right], asked }, index) => {
    const x = `${(left + right) * 50}%`;
    const y = `${top * 100}%`;
    const ends = { x1: `${places[index] * 100}%`, y1: -4, x2: x, y2: y };
    const leader = drawing.appendChild(shape("g", { class: asked ? "asked" : "" }));
    leader.append(shape("line", { ...ends, class: "edge" }), shape("line", ends), shape("circle", { cx: x, cy: y, r: 3 }));
  });
  return drawing;
}

function shape(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}
