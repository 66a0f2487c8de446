import { get } from "../api.js";
import { card, h, link, muted, stack, table, wide } from "../dom.js";
import { time } from "../format.js";

const PAGE = 100;
const ALARM_EVENTS = ["raised", "recurred", "acknowledged", "shelved", "unshelved", "cleared"];

export const title = "Audit";

export async function render({ before }) {
  const { entries } = await get("/audit", { before, limit: PAGE });
  const rows = entries.map(({ at, tool, action, who, why, subject }) => [
    time(at),
    tool,
    ALARM_EVENTS.includes(action) ? link("alarm", { id: subject }, `alarm ${action}`) : action,
    who ?? muted("the agent"),
    wide(why),
  ]);
  return stack(
    h("h1", {}, "Audit trail"),
    card(
      table(["When", "Tool", "What", "Who", "Why"], rows, "Nothing has happened yet."),
      entries.length === PAGE && link("audit", { before: entries.at(-1).key }, "Older"),
    ),
  );
}
