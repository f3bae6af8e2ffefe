// The study's wording, from texts.toml and the researcher's [text] table, and figures in its language.

let texts = JSON.parse(document.getElementById("texts").textContent);

/** The page is loaded before a condition is known, so a state may bring that condition's wording. */
export function useTexts(table) {
  texts = table ?? texts;
}

function knownLocale() {
  try {
    return Intl.getCanonicalLocales(document.documentElement.lang)[0];
  } catch {
    return undefined; // a mistyped tag leaves the choice to the browser
  }
}

const locale = knownLocale();
const numbers = new Intl.NumberFormat(locale, { maximumFractionDigits: 2 });

export const figure = (number) => numbers.format(number);

export function money(cents, currency) {
  // A currency without cents would round a bonus away.
  const digits = cents % 100 ? { minimumFractionDigits: 2, maximumFractionDigits: 2 } : {};
  return new Intl.NumberFormat(locale, { style: "currency", currency, ...digits }).format(cents / 100);
}

/** The amounts of a batch's terms, by the names that texts have for them. */
export const amounts = ({ cents, currency }) =>
  Object.fromEntries(Object.entries(cents).map(([name, amount]) => [name, money(amount, currency)]));

export const hasBonus = (terms) => terms.paid && terms.cents.largest_bonus > 0;

export const hasText = (key) => Object.hasOwn(texts, key);

export function text(key, values = {}) {
  const shown = (value) => (typeof value === "number" ? figure(value) : value);
  return texts[key].replace(/\{(\w+)\}/g, (gap, name) =>
    Object.hasOwn(values, name) ? shown(values[name]) : gap,
  );
}

export function duration(seconds) {
  return seconds >= 120 && seconds % 60 === 0
    ? text("minutes", { count: seconds / 60 })
    : text("seconds", { count: seconds });
}

/** The times of a batch's terms, by the names that texts have for them. */
export const durations = ({ time_limit_s, viewing_s }) => ({
  time_limit: duration(time_limit_s),
  viewing_time: duration(viewing_s),
});

export const timeLeft = (seconds) =>
  text("time_left", { time: `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}` });
