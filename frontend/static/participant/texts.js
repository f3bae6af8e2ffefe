// The study's wording, from texts.toml and the researcher's [text] table.

const texts = JSON.parse(document.getElementById("texts").textContent);

export const hasText = (key) => Object.hasOwn(texts, key);

export function text(key, values = {}) {
  return texts[key].replace(/\{(\w+)\}/g, (gap, name) => (Object.hasOwn(values, name) ? values[name] : gap));
}

export const points = (score) => String(Math.round(score * 100) / 100);

export function duration(seconds) {
  return seconds >= 120 && seconds % 60 === 0
    ? text("minutes", { count: seconds / 60 })
    : text("seconds", { count: seconds });
}
