// Holds on lots, and their release.

import { post } from "../api.js";
import { h, lotLink, table, wide } from "../dom.js";
import { time } from "../format.js";
import { WHY, action } from "./ask.js";
import { badge } from "./badges.js";

/** It releases the one hold that is shown, never another tool's that the person has not seen. */
export const releaseAction = ({ lot, tool, reason }) =>
  action("Release", {
    title: `Release lot ${lot} from the hold at ${tool}`,
    about: reason,
    fields: [WHY],
    send: (values) => post("/holds/release", { ...values, lot, tool }),
  });

export const holdAction = (lot, tools) =>
  action("Hold", {
    title: `Hold lot ${lot}`,
    fields: [{ name: "tool", label: "At", options: tools.map((tool) => [tool, tool]) }, WHY],
    send: (values) => post("/holds/place", { ...values, lot }),
  });

const holdRow = (hold) => [
  badge("held"),
  h("span", {}, "Lot ", lotLink(hold.lot), ` at ${hold.tool}, since ${time(hold.held_at)}`),
  wide(hold.reason),
  releaseAction(hold),
];

export const holdNotice = (holds) =>
  holds.length > 0 && h("section", { class: "card notice bad holds" }, table([], holds.map(holdRow)));
