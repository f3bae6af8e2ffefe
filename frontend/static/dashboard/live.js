// Keeps the page current by asking for it again and changing only what differs, which leaves
// focus, scrolling and half-typed words alone.

const page = document.querySelector("#dashboard");
const pulse = document.querySelector("#pulse");
const LOCAL_TIME = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const PATIENCE_MS = 30_000;

let timer = null;
let asking = false;
let updatedAt = new Date();

function localise(root) {
  for (const time of root.querySelectorAll("time")) time.textContent = LOCAL_TIME.format(new Date(time.dateTime));
}

/** A form with another `data-key` does something else, so nothing typed into the old one may carry over. */
function patch(old, fresh) {
  if (old.nodeName !== fresh.nodeName || old.dataset?.key !== fresh.dataset?.key) return old.replaceWith(fresh);
  if (old.isEqualNode(fresh) || old.dataset?.keep !== undefined) return;
  if (old.nodeType !== Node.ELEMENT_NODE) return void (old.nodeValue = fresh.nodeValue);
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  const [before, after] = [[...old.childNodes], [...fresh.childNodes]];
  after.forEach((child, index) => (before[index] ? patch(before[index], child) : old.append(child)));
  before.slice(after.length).forEach((child) => child.remove());
}

function report(words, stale) {
  if (pulse.textContent !== words) pulse.textContent = words;
  pulse.classList.toggle("stale", stale);
}

async function update() {
  if (asking) return;
  clearTimeout(timer);
  if (document.hidden) return; // a tab that nobody sees costs the server nothing
  asking = true;
  const askedAt = performance.now();
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(PATIENCE_MS) });
    if (response.status === 401) return location.reload();
    if (!response.ok) throw new Error(response.statusText);
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("#dashboard");
    localise(fresh);
    patch(page, fresh);
    page.dispatchEvent(new Event("updated"));
    updatedAt = new Date();
    report("Updates by itself", false);
  } catch {
    report(`No answer from the server since ${updatedAt.toLocaleTimeString()}`, true);
  }
  asking = false;
  schedule(performance.now() - askedAt);
}

/** A slow answer means a busy server, whose time belongs to participants. */
function schedule(tookMs = 0) {
  timer = setTimeout(update, Math.max(page.dataset.everyS * 1000, Math.min(10 * tookMs, PATIENCE_MS)));
}

document.addEventListener("visibilitychange", update);
localise(page);
schedule();
