// What the plots share: scales, ticks, marks and legends.

import { h, svg } from "../dom.js";

export const plot = (viewBox, label, kind, ...children) =>
  svg(
    "svg",
    { class: `plot ${kind}`, viewBox: viewBox.join(" "), role: "group", "aria-label": label },
    children,
  );

export const scale =
  ([from, to], [start, end]) =>
  (value) =>
    start + ((value - from) / (to - from)) * (end - start);

/** The least and the greatest, with a margin. It is never empty, even for one value. */
export function extent(values, margin = 0) {
  const known = values.filter((value) => value != null);
  const [least, greatest] = [known.reduce((a, b) => Math.min(a, b)), known.reduce((a, b) => Math.max(a, b))];
  const room = least < greatest ? margin * (greatest - least) : Math.abs(least) / 100 || 1;
  return [least - room, greatest + room];
}

/** About `count` round values. */
export function ticks([least, greatest], count) {
  const rough = (greatest - least) / count;
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = decade * [1, 2, 5, 10].find((multiple) => multiple * decade * 1.4 >= rough);
  const first = Math.ceil(least / step);
  return Array.from({ length: Math.floor(greatest / step) - first + 1 }, (_, at) => (first + at) * step + 0);
}

export const outline = (points) =>
  points.map(([x, y], at) => `${at ? "L" : "M"}${x.toFixed(2)} ${y.toFixed(2)}`).join("");
export const path = (kind, points) => svg("path", { class: kind, d: outline(points) });
export const label = (x, y, anchor, text, kind) =>
  svg("text", { x, y, dy: ".35em", "text-anchor": anchor, class: kind }, text);

/** Path data for a mark of radius `r` at a place. */
export const SHAPES = {
  dot: (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`,
  triangle: (x, y, r) => `M${x} ${y - 1.3 * r}l${1.2 * r} ${2.1 * r}h${-2.4 * r}z`,
  square: (x, y, r) => `M${x - r} ${y - r}h${2 * r}v${2 * r}h${-2 * r}z`,
  diamond: (x, y, r) =>
    `M${x} ${y - 1.3 * r}l${1.3 * r} ${1.3 * r}l${-1.3 * r} ${1.3 * r}l${-1.3 * r} ${-1.3 * r}z`,
};

export const mark = (shape, x, y, r, tone = "") =>
  svg("path", { class: `mark ${tone}`, d: SHAPES[shape](x, y, r) });

/** A link with a tooltip, for the shapes inside it. */
export const hotspot = (href, tip, ...shapes) =>
  svg("a", { href, tabindex: -1 }, svg("title", {}, tip), shapes);

/** Entries are pairs of a name and a sample, drawn around (0, 0). */
export const legend = (entries) =>
  h(
    "div",
    { class: "legend" },
    entries
      .filter(Boolean)
      .map(([name, sample]) => h("span", {}, plot([-11, -6, 22, 12], name, "", sample), name)),
  );

export const stroke = (kind) =>
  path(kind, [
    [-11, 0],
    [11, 0],
  ]);
export const swatch = (kind) => svg("rect", { class: kind, x: -11, y: -6, width: 22, height: 12 });
