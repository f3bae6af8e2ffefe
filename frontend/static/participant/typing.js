// Works out which class is meant by the letters typed so far.

const lowered = (name) => name.normalize().toLowerCase();
const unaccented = (name) => lowered(name).normalize("NFD").replace(/\p{M}/gu, "");
const SPELLINGS = [(name) => name.normalize(), lowered, unaccented]; // the strictest first

/** The names that these letters spell out or, failing that, begin. */
export function namesFitting(names, letters) {
  const whole = SPELLINGS.map((spelt) => names.filter((name) => spelt(name) === spelt(letters)));
  const begun = SPELLINGS.slice(1).map((spelt) => names.filter((name) => spelt(name).startsWith(spelt(letters))));
  return [...whole, ...begun].find((found) => found.length) ?? [];
}
