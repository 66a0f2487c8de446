import { get } from "../api.js";
import { card, h, lotLink, row, stack, table, wide } from "../dom.js";
import { amount, number, quantity, time } from "../format.js";
import { badge, verdictCounts } from "../parts/badges.js";
import { releaseAction } from "../parts/holds.js";

const HOLDS_SHOWN = 100;

export const title = "Lots";
export const live = ["result"];

export async function render({ search = "" }) {
  const [{ lots }, { holds }] = await Promise.all([get("/lots", { search }), get("/holds")]);
  const held = holds.filter(({ lot }) => lot.toLowerCase().includes(search.toLowerCase()));
  const holdRow = (hold) => [lotLink(hold.lot), hold.tool, time(hold.held_at), hold.held_by ?? "rule", wide(hold.reason), releaseAction(hold)];
  return stack(
    h("h1", {}, search ? `Lots that match “${search}”` : title),
    held.length > 0 &&
      card(
        held.length > HOLDS_SHOWN ? `The latest ${HOLDS_SHOWN} of ${number(held.length)} holds` : "On hold",
        table(["Lot", "Tool", "Since", "By", "Reason", ""], held.slice(0, HOLDS_SHOWN).map(holdRow)),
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
  wide(Object.entries(visit.measures).map(([name, { total, mean }]) => `${quantity(name).label} ${amount(name, total ?? mean)}`).join(", ")),
];
