// The line at a glance, for a wall.

import { get } from "../api.js";
import { address, apart, card, columns, empty, h, link, lotLink, muted, row, stack, table } from "../dom.js";
import { noun, number, plural, quantity, time } from "../format.js";
import { scans } from "../live.js";
import { alarmAction, alarmLink } from "../parts/alarms.js";
import { badge } from "../parts/badges.js";
import { chartCard } from "../parts/control-chart.js";
import { hemisphere } from "../parts/hemisphere.js";
import { isMeasured, sparkline } from "../parts/sparkline.js";

const ALARMS_SHOWN = 5;
const MANY_TOOLS = 9; // would push the alarms off the screen

export const title = "Line";
export const live = ["result", "progress"];

export async function render() {
  const [{ tools }, status, raised, { charts }] = await Promise.all([
    get("/tools"),
    get("/status"),
    get("/alarms", { state: "raised", limit: ALARMS_SHOWN }),
    get("/charts"),
  ]);
  const down = tools.filter(({ state }) => ["offline", "unreachable"].includes(state)).length;
  const drifting = charts.filter((chart) => chart.status === "drifting");
  const featured = drifting[0] ?? charts.find((chart) => chart.tool === tools[0]?.tool) ?? charts[0];
  const sections = [
    h("div", { class: "tools" }, tools.map(toolCard)),
    columns(
      alarmCard(raised),
      featured
        ? chartCard(await get(`/charts/${featured.key}`))
        : card("Control charts", empty("A chart begins when a tool finishes its first lot.")),
    ),
  ];
  return stack(
    h(
      "div",
      { class: "totals" },
      total(
        address("results"),
        tools.length - down,
        `of ${plural(tools.length, "tool")} online`,
        down && "warn",
      ),
      total(
        address("alarms"),
        raised.count,
        `${noun(raised.count, "alarm")} to acknowledge`,
        raised.count && "bad",
      ),
      total(
        address("lots"),
        status.held_lots,
        `${noun(status.held_lots, "lot")} on hold`,
        status.held_lots && "bad",
      ),
      total(
        address("charts"),
        drifting.length,
        `of ${plural(charts.length, "chart")} drifting`,
        drifting.length && "warn",
      ),
    ),
    tools.length > MANY_TOOLS ? sections.reverse() : sections,
  );
}

const total = (href, count, what, tone) =>
  h("a", { class: `card ${tone ? `notice ${tone}` : ""}`, href }, h("b", {}, number(count)), what);

function toolCard({ tool, model, state, unacknowledged, recent }) {
  const scan = scans.get(tool);
  const route = scan?.findings.positions_deg && hemisphere(scan.findings);
  const [name] = Object.keys(recent.find(isMeasured)?.measures ?? {});
  return h(
    "section",
    { class: "card tool" },
    apart(
      h("h2", {}, link("results", { tool }, tool), muted(" ", model)),
      row(
        unacknowledged > 0 && link("alarms", { tool }, badge("raised", number(unacknowledged))),
        state === "measuring" &&
          scan?.progress != null &&
          h("progress", { value: scan.progress, "aria-label": "Progress" }),
        badge(state),
      ),
    ),
    h(
      "div",
      { class: "views" },
      recent.length
        ? stack(reading(recent[0], name), sparkline(recent, name, route ? 200 : 400))
        : empty("No results yet."),
      route,
    ),
    recent.length > 0 && sample(recent[0]),
  );
}

function reading(result, name) {
  const value = isMeasured(result) ? result.measures[name]?.[0] : null;
  const { label, unit } = quantity(name ?? "no value");
  const figure = h(
    "p",
    { class: "reading" },
    muted(`${label} `),
    h("b", {}, number(value) ?? "–"),
    muted(` ${unit}`),
  );
  return apart(figure, link("result", { key: result.key }, badge(result.verdict)));
}

const sample = ({ tool, lot, wafer, measured_at }) =>
  apart(
    muted(
      lot
        ? ["Lot ", lotLink(lot), wafer && [", wafer ", link("wafer", { tool, lot, wafer }, wafer)]]
        : "No lot given",
    ),
    muted(time(measured_at)),
  );

const alarmCard = ({ count, alarms }) =>
  card(
    apart(
      h("h2", {}, "Alarms to acknowledge"),
      link("alarms", {}, count > alarms.length ? `All ${number(count)}` : "All alarms"),
    ),
    table(
      ["Severity", "Tool", "Lot", "Reason", ""],
      alarms.map((alarm) => [
        badge(alarm.severity),
        alarm.tool,
        lotLink(alarm.lot),
        alarmLink(alarm),
        alarmAction("Acknowledge", [alarm]),
      ]),
      "Nothing needs attention.",
    ),
  );
