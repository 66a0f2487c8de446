// A control chart: each lot, the moving average, and the limits of both.

import { address, apart, card, empty, h, muted, row, svg } from "../dom.js";
import { amount, heading, time } from "../format.js";
import { badge } from "./badges.js";
import { extent, hotspot, label, legend, mark, path, plot, scale, stroke, swatch, ticks } from "./plot.js";

const [WIDTH, HEIGHT, LEFT, BOTTOM] = [660, 230, 58, 206];
const MAX_LABELS = 7;

const tickLabel = (value) =>
  value.toLocaleString("en", {
    notation: Math.abs(value) >= 1e5 ? "compact" : "standard",
    maximumSignificantDigits: 6,
  });

export function chartCard(chart, ...actions) {
  const { points, status, baseline_lots, cp, cpk } = chart;
  const progress =
    points.length < baseline_lots ? `${points.length} of ${baseline_lots} lots` : "the lots do not vary yet";
  const indices = Object.entries({ Cp: cp, Cpk: cpk }).filter(([, value]) => value != null);
  return card(
    apart(
      h("h2", {}, `${chart.tool}: ${heading(chart.measure)} `, muted("by lot")),
      row(
        indices.map(([name, value]) => muted(`${name} ${value.toFixed(2)}`)),
        badge(status, chart.centre == null ? `${status}: ${progress}` : status),
        actions,
      ),
    ),
    points.length ? controlChart(chart) : empty("No lot has been charted since the baseline was restarted."),
  );
}

function controlChart({ points, centre, measure, rules, recipe_limits }) {
  const slots = Math.max(points.length, 10);
  const x = scale([-0.5, slots - 0.5], [LEFT, WIDTH]);
  const judged = points.flatMap(({ judgement }, at) => (judgement ? [{ ...judgement, at }] : []));
  const range = extent(
    [...points.map(({ value }) => value), ...judged.flatMap(({ low, high }) => [low, high]), centre],
    0.08,
  );
  const y = scale(range, [BOTTOM, 4]);
  const across = (kind, value) =>
    path(kind, [
      [LEFT, y(value)],
      [WIDTH, y(value)],
    ]);
  const steps = (name) =>
    judged.flatMap((lot) => [-0.5, 0.5].map((side) => [x(lot.at + side), y(lot[name])]));
  const inBaseline = points.length - judged.length;
  const recipe = recipe_limits.filter((limit) => limit != null && limit > range[0] && limit < range[1]);
  const [hasEwma, hasShewhart] = ["ewma", "shewhart"].map(
    (rule) => judged.length > 0 && rules.includes(rule),
  );
  const every = Math.ceil(slots / MAX_LABELS);

  const point = ({ lot, at: when, value, judgement }, at) =>
    hotspot(
      address("lot", { lot }),
      [`Lot ${lot}, ${time(when)}: ${amount(measure, value)}`, ...(judgement?.signals ?? [])].join("\n"),
      svg("circle", { class: "target", cx: x(at), cy: y(value), r: 9 }),
      judgement?.signals.length
        ? mark("triangle", x(at), y(value), 4.5, "warn")
        : mark("dot", x(at), y(value), 2.8),
    );

  return [
    plot(
      [0, 0, WIDTH, HEIGHT],
      `Control chart of ${heading(measure)}`,
      "",
      svg("rect", { class: "shade", x: LEFT, width: x(inBaseline - 0.5) - LEFT, height: BOTTOM }),
      ticks(range, 5).map((value) => [
        across("grid", value),
        label(LEFT - 8, y(value), "end", tickLabel(value)),
      ]),
      points.map(
        ({ lot }, at) =>
          at % every === 0 &&
          label(x(at), BOTTOM + 14, "middle", lot.length > 11 ? `…${lot.slice(-10)}` : lot),
      ),
      hasEwma && path("band", [...steps("ewma_high"), ...steps("ewma_low").reverse()]),
      hasShewhart && [path("limit", steps("low")), path("limit", steps("high"))],
      centre != null && across("centre", centre),
      recipe.map((limit) => across("recipe", limit)),
      path(
        "trace",
        points.map(({ value }, at) => [x(at), y(value)]),
      ),
      hasEwma &&
        path(
          "average",
          judged.map(({ at, ewma }) => [x(at), y(ewma)]),
        ),
      points.map(point),
    ),
    legend([
      inBaseline > 0 && ["Baseline", swatch("shade")],
      hasShewhart && ["Control limits", stroke("limit")],
      hasEwma && ["Moving average and its limits", [swatch("band"), stroke("average")]],
      recipe.length > 0 && ["Recipe's limit", stroke("recipe")],
      judged.some(({ signals }) => signals.length) && ["Breaks a rule", mark("triangle", 0, 1, 4.5, "warn")],
    ]),
  ];
}
