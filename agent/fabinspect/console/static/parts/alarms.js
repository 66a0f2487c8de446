// Alarms in a list, and what can be done with them.

import { post } from "../api.js";
import { address, h, lotLink, row, table } from "../dom.js";
import { number, plural, time } from "../format.js";
import { NOTE, WHY, action } from "./ask.js";
import { badge } from "./badges.js";

const HOURS = [
  [1, "1 hour"],
  [8, "8 hours"],
  [24, "1 day"],
  [168, "1 week"],
];
const ACTIONS = {
  Acknowledge: { from: ["raised"], fields: [NOTE] },
  Shelve: {
    from: ["raised", "acknowledged"],
    fields: [WHY, { name: "hours", label: "For", options: HOURS, value: 8 }],
  },
  Unshelve: { from: ["shelved"], fields: [NOTE] },
  Clear: { from: ["raised", "acknowledged", "shelved"], fields: [WHY] },
};

/** One button for those of the alarms that the verb applies to, if there are any. */
export function alarmAction(verb, alarms, label = verb) {
  const { from, fields } = ACTIONS[verb];
  const chosen = alarms.filter((alarm) => from.includes(alarm.state));
  if (!chosen.length) return null;
  const [{ tool, lot, reason }] = chosen;
  return action(label, {
    title: `${verb} ${chosen.length > 1 ? plural(chosen.length, "alarm") : `the alarm on ${tool}${lot ? `, lot ${lot}` : ""}`}`,
    about: chosen.length === 1 && reason,
    verb,
    fields,
    send: (values) =>
      post(`/alarms/${verb.toLowerCase()}`, { ...values, alarm_ids: chosen.map((alarm) => alarm.alarm_id) }),
  });
}

export const alarmActions = (alarm) => row(Object.keys(ACTIONS).map((verb) => alarmAction(verb, [alarm])));

export const alarmState = ({ state, shelved_until }) =>
  badge(state, shelved_until ? `shelved until ${time(shelved_until)}` : state);

export const alarmLink = ({ alarm_id, reason }) =>
  h("a", { class: "wide", href: address("alarm", { id: alarm_id }), title: reason }, reason);

export const alarmTable = (alarms, ifNone) =>
  table(
    ["Severity", "State", "Raised", "Tool", "Lot", "Wafer", "Count", "Reason", ""],
    alarms.map((alarm) => [
      badge(alarm.severity),
      alarmState(alarm),
      time(alarm.raised_at),
      alarm.tool,
      lotLink(alarm.lot),
      alarm.wafer,
      number(alarm.count),
      alarmLink(alarm),
      alarmActions(alarm),
    ]),
    ifNone,
  );
