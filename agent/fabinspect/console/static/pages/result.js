// One measurement and its evidence.

import { get, url } from "../api.js";
import { apart, card, columns, facts, h, link, lotLink, row, stack, table } from "../dom.js";
import { amount, heading, number, quantity, time } from "../format.js";
import { alarmTable } from "../parts/alarms.js";
import { badge } from "../parts/badges.js";
import { evidenceCards } from "../parts/evidence.js";
import { holdNotice } from "../parts/holds.js";
import { labelCard } from "../parts/label.js";

const ROWS_SHOWN = 50;
const VALUES_SHOWN = 12;

export const title = "Result";

export async function render({ key }) {
  const { result, alarms, holds } = await get(`/results/${encodeURIComponent(key)}`);
  const { tool, lot, wafer, site, die } = result;
  const [lists, values] = [true, false].map((wanted) =>
    Object.entries(result.findings).filter(([, finding]) => isTable(finding) === wanted),
  );
  return stack(
    apart(
      row(h("h1", {}, `Measurement on ${tool}`), badge(result.verdict)),
      row(h("a", { class: "button", href: url(`/results/${encodeURIComponent(key)}`) }, "JSON")),
    ),
    holdNotice(holds),
    card(
      result.reason && h("p", { class: "sentence" }, result.reason),
      facts({
        ...Object.fromEntries(
          Object.entries(result.measures).map(([name, [value]]) => [
            quantity(name).label,
            amount(name, value),
          ]),
        ),
        Lot: lot && lotLink(lot),
        Wafer: lot && wafer ? link("wafer", { tool, lot, wafer }, wafer) : wafer,
        Site: site && `${number(site.x_mm)}, ${number(site.y_mm)} mm`,
        Die: die && `${die.x}, ${die.y}`,
        Measured: time(result.measured_at),
        Model: `${result.model.name} (${result.model.sha256.slice(0, 8)})`,
        Id: result.id,
      }),
    ),
    alarms.length > 0 && card(null, alarmTable(alarms)),
    columns(
      evidenceCards(key),
      values.length > 0 &&
        card(
          "Findings",
          facts(Object.fromEntries(values.map(([name, finding]) => [heading(name), brief(finding)]))),
        ),
      lists.map(listCard),
      await labelCard(key, result).catch((error) => card("Label", empty(error.message))),
    ),
  );
}

const isTable = (finding) => Array.isArray(finding) && finding[0]?.constructor === Object;

function brief(finding) {
  if (typeof finding === "number") return number(finding);
  if (typeof finding === "boolean") return finding ? "yes" : "no";
  if (finding == null || typeof finding === "string") return finding;
  if (!Array.isArray(finding))
    return Object.entries(finding)
      .map(([name, value]) => `${name}: ${brief(value)}`)
      .join("; ");
  return finding.length > VALUES_SHOWN
    ? `${number(finding.length)} values`
    : finding.map(brief).join("; ") || "none";
}

function listCard([name, items]) {
  const shown = items.slice(0, ROWS_SHOWN);
  const keys = [...new Set(shown.flatMap(Object.keys))];
  const count =
    shown.length < items.length ? `the first ${shown.length} of ${number(items.length)}` : items.length;
  return card(
    `${heading(name)}: ${count}`,
    table(
      keys.map(heading),
      shown.map((item) => keys.map((key) => brief(item[key]))),
    ),
  );
}
