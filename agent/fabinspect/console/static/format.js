// Numbers, names and times for people.

const UNITS = {
  nm: "nm",
  um: "µm",
  um2: "µm²",
  mm: "mm",
  px: "px",
  s: "s",
  deg: "°",
  percent: "%",
  per_cm2: "per cm²",
};
const UNIT_SUFFIX = new RegExp(`^(.+?)_(${Object.keys(UNITS).join("|")})$`);

export function number(value, digits = 5) {
  if (value == null) return null;
  if (value !== 0 && (Math.abs(value) < 1e-3 || Math.abs(value) >= 1e7)) return value.toExponential(2);
  const precision =
    Math.abs(value) >= 10 ** digits ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits };
  return (value + 0).toLocaleString("en", precision); // adding 0 drops the sign of -0
}

export const noun = (count, word) => (count === 1 ? word : `${word}s`);
export const plural = (count, word) => `${number(count)} ${noun(count, word)}`;
export const capital = (text) => text[0].toUpperCase() + text.slice(1);

/** "mean_SiO2_nm" is the quantity "Mean SiO2" in the unit "nm". */
export function quantity(name) {
  const [, stem = name, unit] = name.match(UNIT_SUFFIX) ?? [];
  return { label: capital(stem.replaceAll("_", " ")), unit: UNITS[unit] ?? "" };
}

export function heading(name) {
  const { label, unit } = quantity(name);
  return unit ? `${label} (${unit})` : label;
}

export const amount = (name, value, digits) =>
  value == null ? null : `${number(value, digits)} ${quantity(name).unit}`.trim();

export const measures = (byName) =>
  Object.entries(byName)
    .map(([name, [value]]) => `${quantity(name).label} ${amount(name, value)}`)
    .join(", ");

/** In the browser's time zone, with the date unless it is today. */
export function time(stamp) {
  if (!stamp) return null;
  const [moment, today] = [new Date(stamp), new Date()].map((date) => date.toLocaleString("sv")); // ISO 8601 order
  return moment.slice(0, 10) === today.slice(0, 10) ? moment.slice(11) : moment.slice(0, 16);
}
