// A tool's latest results as a small plot of one measure. Failed readings stand on the floor.

import { address, svg } from "../dom.js";
import { amount } from "../format.js";
import { tone } from "./badges.js";
import { extent, hotspot, mark, path, plot, scale } from "./plot.js";

const SLOTS = 30;
const HEIGHT = 56;
const SHAPE = { pass: "dot", fail: "triangle" };

export const isMeasured = ({ verdict }) => verdict in SHAPE;

export function sparkline(newestFirst, name, width) {
  const valueOf = (result) => (isMeasured(result) ? result.measures[name]?.[0] : null);
  const [, low, high, isCount] = newestFirst.find((result) => valueOf(result) != null)?.measures[name] ?? [0];
  const x = scale([0, SLOTS - 1], [width - 6, 6]);
  const y = scale(extent([...newestFirst.map(valueOf), low, high, isCount || !name ? 0 : null]), [
    HEIGHT - 7,
    7,
  ]);
  const points = newestFirst.map((result, at) => ({ result, value: valueOf(result), x: x(at) }));
  const point = ({ result, value, x }) =>
    hotspot(
      address("result", { key: result.key }),
      [result.verdict, amount(name ?? "", value), result.lot && `lot ${result.lot}`]
        .filter(Boolean)
        .join(", "),
      svg("rect", { class: "target", x: x - width / SLOTS / 2, width: width / SLOTS, height: HEIGHT }),
      result.verdict === "pass"
        ? mark("dot", x, value == null ? HEIGHT / 2 : y(value), 2)
        : mark(
            SHAPE[result.verdict] ?? "diamond",
            x,
            value == null ? HEIGHT - 5 : y(value),
            4,
            tone(result.verdict),
          ),
    );
  return plot(
    [0, 0, width, HEIGHT],
    "The latest results",
    "",
    [low, high].map(
      (limit) =>
        limit != null &&
        path("centre", [
          [0, y(limit)],
          [width, y(limit)],
        ]),
    ),
    path(
      "trace",
      points.filter(({ value }) => value != null).map(({ x, value }) => [x, y(value)]),
    ),
    points.map(point),
  );
}
