import { get } from "../api.js";
import { card, h, lotLink, row, stack, table, wide } from "../dom.js";
import { amount, number, quantity, time } from "../format.js";
import { badge, verdictCounts } from "../parts/badges.js";
import { releaseAction } from "../parts/holds.js";

const HOLDS_SHOWN = 50;

export const title = "Lots";
export const live = ["result"];

export async function render({ search = "" }) {
  const [{ lots }, { count, holds }] = await Promise.all([
    get("/lots", { search }),
    get("/holds", { lot: search || null, limit: HOLDS_SHOWN }),
  ]);
  const holdRow = (hold) => [
    lotLink(hold.lot),
    hold.tool,
    time(hold.held_at),
    hold.held_by ?? "rule",
    wide(hold.reason),
    releaseAction(hold),
  ];
  return stack(
    h("h1", {}, search ? `Lots that match “${search}”` : title),
    count > 0 &&
      card(
        count > holds.length ? `The latest ${holds.length} of ${number(count)} holds` : "On hold",
        table(["Lot", "Tool", "Since", "By", "Reason", ""], holds.map(holdRow)),
      ),
    card(
      "Latest measured",
      table(
        ["Lot", "Tool", "Last result", "Wafers", "Verdicts", "Means and counts"],
        lots.map(lotRow),
        search ? `No lot matches “${search}”.` : "No result has named a lot yet.",
      ),
    ),
  );
}

const lotRow = (visit) => [
  row(lotLink(visit.lot), visit.is_held && badge("held")),
  visit.tool,
  time(visit.last_at),
  number(visit.wafer_count),
  verdictCounts(visit.verdicts),
  wide(
    Object.entries(visit.measures)
      .map(([name, { total, mean }]) => `${quantity(name).label} ${amount(name, total ?? mean)}`)
      .join(", "),
  ),
];
