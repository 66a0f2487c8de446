// A wafer from above, with its notch down: one measure over its sites, or its defects.

import { address, h, svg } from "../dom.js";
import { amount, number, quantity } from "../format.js";
import { sign, tone } from "./badges.js";
import { SHAPES, extent, hotspot, label, legend, outline, plot, scale } from "./plot.js";

const RADIUS = 300; // in the drawing's units, whatever the wafer's size
const VIEW = [-RADIUS - 4, -RADIUS - 4, 2 * RADIUS + 8, 2 * RADIUS + 8];
const MAX_LABELLED = 50;
const MAX_CELLS = 600; // sites that each colour all that is nearest to them; more are drawn as dots
const MAX_GRID_LINES = 300;
// Lightness rises along it, so that it reads in grey too.
const RAMP = ["#12305e", "#2b6a9b", "#5fa5a8", "#b7cf8f", "#fbe98b"];
// Okabe and Ito's colours, each with a shape as well.
const CLASS_COLOURS = ["#d55e00", "#2f8fd0", "#009e73", "#cc79a7", "#e69f00"];

function colour(share) {
  const at = Math.min(Math.floor(share * (RAMP.length - 1)), RAMP.length - 2);
  return `color-mix(in oklab, ${RAMP[at]}, ${RAMP[at + 1]} ${(100 * (share * (RAMP.length - 1) - at)).toFixed(1)}%)`;
}

/** From millimetres to the drawing, with the square of that half-width about `middle` filling it. */
const projection =
  (halfWidth, middle = [0, 0]) =>
  ([x, y]) => [(x - middle[0]) * (RADIUS / halfWidth), (middle[1] - y) * (RADIUS / halfWidth)];

function wafer(layout, project, name, inside, ...above) {
  const [[cx, cy], [right]] = [
    [0, 0],
    [layout.diameter_mm / 2, 0],
  ].map(project);
  const r = right - cx;
  const notch = r / 45;
  const edge = `M${cx - notch} ${cy + r}A${r} ${r} 0 0 1 ${cx} ${cy - r}A${r} ${r} 0 0 1 ${cx + notch} ${cy + r}l${-notch} ${-1.3 * notch}z`;
  return plot(
    VIEW,
    name,
    "wafer",
    svg("clipPath", { id: "wafer" }, svg("path", { d: edge })),
    svg("path", { class: "disc", d: edge }),
    svg("g", { "clip-path": "url(#wafer)" }, inside),
    svg("path", { class: "edge", d: edge }),
    above,
  );
}

/** All that is nearer to `site` than to any other: a square, cut down by each bisector in turn. */
function cell(site, others) {
  let corners = [
    [-1, -1],
    [1, -1],
    [1, 1],
    [-1, 1],
  ].map((corner) => corner.map((side) => side * RADIUS));
  for (const other of others) {
    const beyond = ([x, y]) =>
      (2 * x - site[0] - other[0]) * (other[0] - site[0]) +
      (2 * y - site[1] - other[1]) * (other[1] - site[1]);
    if (!corners.some((corner) => beyond(corner) > 0)) continue;
    corners = corners.flatMap((from, at) => {
      const to = corners[(at + 1) % corners.length];
      const [a, b] = [beyond(from), beyond(to)];
      const crossing = from.map((start, axis) => start + ((to[axis] - start) * a) / (a - b));
      return [...(a <= 0 ? [from] : []), ...(a * b < 0 ? [crossing] : [])];
    });
  }
  return outline(corners);
}

export function measureMap({ layout, sites }, name) {
  const project = projection(layout.diameter_mm / 2);
  const latest = new Map(sites.filter((site) => site.at_mm).map((site) => [String(site.at_mm), site]));
  const shown = [...latest.values()].map((site) => ({
    ...site,
    at: project(site.at_mm),
    value: site.values[name],
  }));
  const range = extent([
    ...shown.map(({ value }) => value),
    shown.some(({ value }) => value != null) ? null : 0,
  ]);
  const share = scale(range, [0, 1]);
  const places = shown.map(({ at }) => at);

  function draw({ key, verdict, at, at_mm, value }) {
    const d =
      shown.length > MAX_CELLS ? SHAPES.dot(...at, RADIUS / Math.sqrt(shown.length)) : cell(at, places);
    const ink = value == null ? null : share(value) > 0.45 ? "on-light" : "on-dark";
    const words = [
      verdict !== "pass" && sign(verdict),
      shown.length <= MAX_LABELLED && (number(value) ?? verdict),
    ];
    return hotspot(
      address("result", { key }),
      `${amount(name, value) ?? "No value"}, ${verdict}, at ${at_mm.map((mm) => number(mm)).join(", ")} mm`,
      svg("path", { class: "cell", d, fill: value == null ? "transparent" : colour(share(value)) }),
      label(...at, "middle", words.filter(Boolean).join(" "), ink),
    );
  }

  return [wafer(layout, project, `Map of ${quantity(name).label}`, shown.map(draw)), colourBar(range, name)];
}

function colourBar(range, name) {
  const steps = Array.from({ length: 40 }, (_, at) =>
    svg("rect", { x: 150 + 7.5 * at, width: 8, height: 12, fill: colour(at / 39) }),
  );
  const ends = [label(142, 6, "end", amount(name, range[0])), label(458, 6, "start", amount(name, range[1]))];
  return plot([0, 0, 600, 12], "Colour scale", "", steps, ends);
}

export function defectMap({ layout, sites, defects }, isZoomed) {
  const all = Object.values(defects).flat();
  const spans =
    isZoomed &&
    all.length &&
    [0, 1].map((axis) =>
      extent(
        all.map((place) => place[axis]),
        0.05,
      ),
    );
  const halfWidth = spans
    ? Math.max(...spans.map(([least, greatest]) => (greatest - least) / 2))
    : layout.diameter_mm / 2;
  const project = projection(
    halfWidth,
    spans ? spans.map(([least, greatest]) => (least + greatest) / 2) : undefined,
  );
  const r = all.length > 1000 ? 1.5 : 4;
  const classes = Object.entries(defects).map(([name, places], at) => {
    const shape = Object.values(SHAPES)[at % Object.keys(SHAPES).length];
    const draw = (points, size) =>
      svg("path", {
        fill: CLASS_COLOURS[at % CLASS_COLOURS.length],
        d: points.map(([x, y]) => shape(+x.toFixed(1), +y.toFixed(1), size)).join(""),
      });
    return {
      marks: draw(places.map(project), r),
      entry: [`${quantity(name).label}: ${number(places.length)}`, draw([[0, 0]], 4)],
    };
  });

  function openNearest({ clientX, clientY, currentTarget }) {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(currentTarget.getScreenCTM().inverse());
    const distance = (place) => Math.hypot(project(place)[0] - x, project(place)[1] - y);
    const [, , key] = all.reduce((best, place) => (distance(place) < distance(best) ? place : best));
    location.hash = address("result", { key });
  }

  const scanned = ({ key, verdict, at_mm }) => {
    const [cx, cy] = project(at_mm);
    const ring = svg("circle", {
      class: `scanned ${verdict === "pass" ? "quiet" : tone(verdict)}`,
      cx,
      cy,
      r: 9,
      "pointer-events": "all",
    });
    return hotspot(address("result", { key }), verdict, ring);
  };
  const placed = sites.filter((site) => site.at_mm);
  const rings = placed.length <= MAX_CELLS ? placed : [];
  const flaws = svg(
    "g",
    { class: "flaws", onclick: openNearest },
    classes.map(({ marks }) => marks),
  );
  return [
    wafer(layout, project, "Map of defects", dieGrid(layout, project), rings.map(scanned), flaws),
    legend([
      ...classes.map(({ entry }) => entry),
      rings.length > 0 && ["Inspected here", svg("circle", { class: "scanned quiet", r: 5 })],
    ]),
    spans && h("p", { class: "muted" }, `The view is ${number(2 * halfWidth, 3)} mm across.`),
  ];
}

function dieGrid({ diameter_mm, die_mm, centre_mm }, project) {
  if (!die_mm || diameter_mm / Math.min(...die_mm) > MAX_GRID_LINES) return null;
  const lines = die_mm.flatMap((pitch, axis) => {
    const first = Math.ceil((centre_mm[axis] - diameter_mm / 2) / pitch);
    return Array.from({ length: diameter_mm / pitch + 1 }, (_, at) => {
      const edge = (first + at) * pitch - centre_mm[axis];
      const [x, y] = project([edge, edge]);
      return axis ? `M${VIEW[0]} ${y}h${VIEW[2]}` : `M${x} ${VIEW[1]}v${VIEW[3]}`;
    });
  });
  return svg("path", { class: "grid", d: lines.join("") });
}
