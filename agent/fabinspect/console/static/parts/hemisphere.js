// A goniometer's route so far, seen from above the sample, and what the agent believes by now.

import { h, svg } from "../dom.js";
import { SHAPES, path, plot } from "./plot.js";

const POLE_DEG = 90;
const MAX_DRAWN = 1000;

/** Alpha runs from one horizon over the pole to the other, and beta turns that arc about the normal. */
function fromAbove([alpha, beta]) {
  const turn = (beta * Math.PI) / 180;
  return [(POLE_DEG - alpha) * Math.cos(turn), -(POLE_DEG - alpha) * Math.sin(turn)];
}

export function hemisphere({ positions_deg, probabilities = {} }) {
  const route = positions_deg.slice(-MAX_DRAWN).map(fromAbove);
  const dots = (points, r) =>
    svg("path", { class: "mark", d: points.map(([x, y]) => SHAPES.dot(x, y, r)).join("") });
  const levels = Object.entries(probabilities).sort(([a], [b]) => a - b);
  return [
    plot(
      [-92, -92, 184, 184],
      `The scan over the hemisphere: ${positions_deg.length} points`,
      "hemisphere",
      [30, 60, 90].map((r) => svg("circle", { class: "grid", r })),
      svg("path", { class: "grid", d: "M-90 0H90M0 -90V90" }),
      path("route", route),
      dots(route, 2),
      dots(route.slice(-1), 5.5),
    ),
    h(
      "div",
      { class: "odds", title: "The probability of each level" },
      levels.map(([level, value]) => [
        h("span", {}, `${level} %`),
        h("progress", { value, "aria-label": `${level} %` }),
      ]),
    ),
  ];
}
