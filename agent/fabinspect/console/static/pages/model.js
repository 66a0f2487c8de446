// One tool's model: its health, its shadow, what to label next, and the way back.

import { get, post } from "../api.js";
import {
  apart,
  card,
  columns,
  empty,
  facts,
  h,
  link,
  lotLink,
  muted,
  row,
  stack,
  table,
  wide,
} from "../dom.js";
import { amount, number, quantity, time } from "../format.js";
import { action, NOTE } from "../parts/ask.js";
import { badge } from "../parts/badges.js";
import { healthBadge, modelName } from "../parts/models.js";

const ROWS_SHOWN = 15;

export const title = "Model";
export const live = ["heartbeat", "result"];

export async function render({ tool }) {
  const path = `/models/${encodeURIComponent(tool)}`;
  const [{ lineup, health, comparison, history }, suggestions] = await Promise.all([
    get(path),
    get(`/suggestions/${encodeURIComponent(tool)}`, { count: ROWS_SHOWN }),
  ]);
  const order = (label, about, change) =>
    action(label, {
      title: `${label} on ${tool}`,
      about,
      fields: [NOTE],
      send: (by) => post(path, { ...by, ...change }),
    });
  const takesOver = ({ name }) =>
    `${name} scores the next measurement. Scans in progress end on ${lineup.serving.name}.`;
  const [earlier] = lineup.earlier;
  return stack(
    apart(
      row(h("h1", {}, `Model of ${tool}`), healthBadge(health)),
      earlier && order("Roll back", takesOver(earlier), { action: "rollback" }),
    ),
    healthCard(lineup, health),
    comparison &&
      card(
        apart(
          h("h2", {}, "Shadow: ", modelName(lineup.shadow)),
          row(
            order("Stop the shadow", null, { action: "unshadow" }),
            order("Promote", takesOver(lineup.shadow), { action: "promote", sha256: lineup.shadow.sha256 }),
          ),
        ),
        compared(comparison),
      ),
    columns(
      card(
        "Label these first",
        table(
          ["Id", "Lot", "Wafer", "Verdict", "Why"],
          suggestions.map(suggested),
          "Nothing waits for a label.",
        ),
      ),
      card(
        "Changes",
        table(["When", "What", "In service", "Who", "Why"], history.slice(0, ROWS_SHOWN).map(changed)),
      ),
    ),
  );
}

const percent = (share) => (share == null ? null : `${number(100 * share, 3)} %`);
const measurement = ({ key, id, lot, wafer }) => [link("result", { key }, wide(id)), lotLink(lot), wafer];
const suggested = (each) => [...measurement(each), badge(each.verdict), each.why];
const changed = ({ at, action, lineup, who, why }) => [
  time(at),
  action,
  modelName(lineup.serving),
  who,
  wide(why),
];

function healthCard({ serving }, { vitals, symptoms, error_unit }) {
  const against = (name, unit = "") =>
    vitals[name] == null
      ? null
      : [
          `${number(vitals[name], 3)} ${unit} `,
          muted(`at first ${number(vitals[`${name}_baseline`], 3) ?? "unknown"}`),
        ];
  return card(
    Object.values(symptoms).map((symptom) => h("p", { class: "problem" }, symptom)),
    facts({
      "In service": modelName(serving),
      Misfit: against("misfit"),
      "Sent to review": percent(vitals.review_share),
      "Error against labels": against("label_error", error_unit),
      "Verdicts overturned": percent(vitals.overturned_share),
    }),
  );
}

function compared({ compared, disagreed, differences, disagreements }) {
  if (!compared) return empty("It has scored nothing yet.");
  const difference = ([name, { mean, rms }]) => [
    `${quantity(name).label}, shadow less live`,
    [`${mean > 0 ? "+" : ""}${amount(name, mean, 3)} `, muted(`rms ${number(rms, 3)}`)],
  ];
  const line = (each) => [
    ...measurement(each),
    badge(each.live_verdict),
    badge(each.verdict),
    wide(each.reason ? `Shadow: ${each.reason}` : `Live: ${each.live_reason}`),
  ];
  return [
    facts({
      Compared: number(compared),
      "Verdicts that differ": `${number(disagreed)} (${percent(disagreed / compared)})`,
      ...Object.fromEntries(Object.entries(differences).map(difference)),
    }),
    table(
      ["Id", "Lot", "Wafer", "Live", "Shadow", "Reason"],
      disagreements.slice(0, ROWS_SHOWN).map(line),
      "The two agree on every verdict.",
    ),
  ];
}
