import { get } from "../api.js";
import { apart, card, chooser, h, link, lotLink, row, stack, table, wide } from "../dom.js";
import { measures, time } from "../format.js";
import { VERDICTS, badge } from "../parts/badges.js";

const PAGE = 50;

export const title = "Results";
export const live = ["result"];

export async function render({ before, ...filter }) {
  const [{ results }, { tools }] = await Promise.all([
    get("/results", { ...filter, before, limit: PAGE }),
    get("/tools"),
  ]);
  return stack(
    apart(
      h(
        "h1",
        {},
        title,
        filter.lot && [" of lot ", lotLink(filter.lot)],
        filter.wafer && `, wafer ${filter.wafer}`,
      ),
      row(
        chooser(
          "results",
          filter,
          "tool",
          "All tools",
          tools.map(({ tool }) => tool),
        ),
        chooser("results", filter, "verdict", "All verdicts", VERDICTS),
      ),
    ),
    card(
      table(
        ["Verdict", "Measured", "Tool", "Lot", "Wafer", "Id", "Findings"],
        results.map(resultRow),
        Object.keys(filter).length || before ? "No results match." : "No results yet.",
      ),
      row(
        before && link("results", filter, "Newest"),
        results.length === PAGE && link("results", { ...filter, before: results.at(-1).key }, "Older"),
      ),
    ),
  );
}

function resultRow(result) {
  const { key, tool, lot, wafer } = result;
  return [
    link("result", { key }, badge(result.verdict)),
    time(result.measured_at),
    tool,
    lotLink(lot),
    lot && wafer ? link("wafer", { tool, lot, wafer }, wafer) : wafer,
    link("result", { key }, result.id),
    wide(result.reason ?? measures(result.measures)),
  ];
}
