import { get, url } from "../api.js";
import { apart, card, facts, h, link, muted, row, stack, table, tabs, wide } from "../dom.js";
import { quantity, time } from "../format.js";
import { alarmTable } from "../parts/alarms.js";
import { verdictCounts } from "../parts/badges.js";
import { holdAction, holdNotice } from "../parts/holds.js";
import { statistics } from "../parts/statistics.js";

export const title = "Lot";
export const live = ["result"];

export async function render({ lot, measure }) {
  const [{ visits, holds, alarms }, { tools }] = await Promise.all([get("/lot", { lot }), get("/tools")]);
  const released = holds.filter(({ state }) => state === "released");
  const releaseRow = (hold) => [
    hold.tool,
    time(hold.held_at),
    time(hold.released_at),
    hold.released_by,
    wide(hold.release_reason),
  ];
  return stack(
    apart(
      h("h1", {}, `Lot ${lot}`),
      row(
        link("results", { lot }, "All results"),
        visits.length > 0 && h("a", { class: "button", href: url("/export/csv", { lot }) }, "CSV"),
        holdAction(lot, [...new Set([...visits, ...tools].map(({ tool }) => tool))]),
      ),
    ),
    holdNotice(holds.filter(({ state }) => state === "held")),
    visits.map((visit) => visitCard(visit, measure)),
    card("Alarms", alarmTable(alarms, "This lot has raised no alarm.")),
    released.length > 0 &&
      card("Earlier holds", table(["Tool", "Held", "Released", "By", "Why"], released.map(releaseRow))),
  );
}

function visitCard({ lot, tool, model, verdicts, measures, wafers }, measure) {
  const names = Object.keys(measures);
  const name = names.includes(measure) ? measure : names[0];
  const whole = statistics(name, measures[name]);
  const waferRow = ({ wafer, verdicts, measures }) => [
    link("wafer", { tool, lot, wafer, model, measure: name }, wafer || "not named"),
    verdictCounts(verdicts),
    ...Object.keys(whole).map((heading) => statistics(name, measures[name])[heading]),
  ];
  return card(
    apart(
      row(
        h("h2", {}, tool, muted(" ", model)),
        tabs(
          "lot",
          { lot },
          "measure",
          name,
          names.map((each) => [each, quantity(each).label]),
        ),
      ),
      row(
        verdictCounts(verdicts),
        "total" in (measures[name] ?? {}) &&
          h("a", { class: "button", href: url("/export/klarf", { lot, tool }) }, "KLARF"),
      ),
    ),
    facts(whole),
    table(["Wafer", "Verdicts", ...Object.keys(whole)], wafers.map(waferRow)),
  );
}
