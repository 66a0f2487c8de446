import { get } from "../api.js";
import { apart, card, columns, facts, h, link, lotLink, muted, row, stack, table, wide } from "../dom.js";
import { number, time } from "../format.js";
import { alarmActions, alarmState } from "../parts/alarms.js";
import { badge } from "../parts/badges.js";
import { chartCard } from "../parts/control-chart.js";
import { evidenceCards } from "../parts/evidence.js";
import { holdNotice } from "../parts/holds.js";

export const title = "Alarm";

export async function render({ id }) {
  const { alarm, occurrences, holds, audit } = await get(`/alarms/${encodeURIComponent(id)}`);
  const { tool, lot, wafer } = alarm;
  const first = occurrences.find(({ key }) => key);
  const measurement = ({ id, key }) => [
    wide(id),
    key ? link("result", { key }, "Open the evidence") : muted("No result is stored"),
  ];
  return stack(
    apart(
      row(h("h1", {}, `Alarm on ${tool}`), badge(alarm.severity), alarmState(alarm)),
      alarmActions(alarm),
    ),
    holdNotice(holds),
    card(
      h("p", { class: "sentence" }, alarm.reason),
      facts({
        Cause: alarm.cause.replaceAll("_", " "),
        Lot: lot && lotLink(lot),
        Wafer: lot && wafer ? link("wafer", { tool, lot, wafer }, wafer) : wafer,
        Occurrences: number(alarm.count),
        Raised: time(alarm.raised_at),
        Changed: time(alarm.changed_at),
      }),
    ),
    columns(
      alarm.chart != null && chartCard(await get(`/charts/${alarm.chart}`)),
      occurrences.length > 0 &&
        card(
          occurrences.length < alarm.count ? `The first ${occurrences.length} measurements` : "Measurements",
          table(["Id", ""], occurrences.map(measurement)),
        ),
      card(
        "History",
        table(
          ["When", "What", "Who", "Why"],
          audit.map(({ at, action, who, why }) => [time(at), action, who ?? muted("the agent"), wide(why)]),
        ),
      ),
    ),
    first && [alarm.count > 1 && h("h2", {}, "The first measurement"), columns(evidenceCards(first.key))],
  );
}
