// What is known to be true of one measurement, and the dialogs that say so.

import { get, post } from "../api.js";
import { apart, card, empty, facts, h, row, table } from "../dom.js";
import { heading, number, plural } from "../format.js";
import { action } from "./ask.js";
import { badge } from "./badges.js";

const MAX_FIELDS = 6; // more numbers are pasted as one row
const MARKS_SHOWN = 50;
const DECISIONS = [
  ["", "None"],
  ["pass", "Pass"],
  ["fail", "Fail"],
];

export async function labelCard(key, { verdict }) {
  if (verdict === "invalid" || verdict === "incomplete") return null;
  const path = `/results/${encodeURIComponent(key)}/label`;
  const { label, numbers, marks } = await get(path);
  const save = (who, changes) => post(path, { who, label: changes && { ...label, ...changes } });
  const decision = { name: "decision", label: "Your decision", options: DECISIONS, value: label?.decision };
  const edit = action(label ? "Edit" : "Add a label", {
    title: "Label this measurement",
    verb: "Save",
    about: marks && `A sample that you pass, with no ${marks.name} listed, counts as clean.`,
    fields: [decision, ...numberFields(numbers, label?.numbers ?? {})],
    send: (values) =>
      save(values.who, { decision: values.decision || null, numbers: numbersIn(values, numbers) }),
  });
  const remove =
    label && action("Remove", { title: "Remove this label", send: ({ who }) => save(who, null) });
  const given = Object.entries(label?.numbers ?? {});
  return card(
    apart(h("h2", {}, "Label"), row(remove, edit)),
    label
      ? facts({
          Decision: label.decision && badge(label.decision),
          ...Object.fromEntries(
            given.slice(0, MAX_FIELDS).map(([name, value]) => [heading(name), number(value)]),
          ),
          Further: given.length > MAX_FIELDS ? plural(given.length - MAX_FIELDS, "value") : null,
        })
      : !marks && empty("No reference or decision yet."),
    marks && markTable(marks, label?.marks, (who, all) => save(who, { marks: all })),
  );
}

function numberFields(columns, stored) {
  if (columns.length <= MAX_FIELDS) {
    return columns.map((name) => ({
      name,
      label: heading(name),
      type: "number",
      step: "any",
      value: stored[name],
    }));
  }
  const label = `${heading(columns[0])} to ${heading(columns.at(-1))}, pasted as one row`;
  return [{ name: "row", label, value: Object.values(stored).join(" ") }];
}

function numbersIn(values, columns) {
  const cells = values.row?.split(/[\s;]+/).filter(Boolean) ?? columns.map((name) => values[name]);
  if (!cells.some(Boolean)) return {};
  if (cells.length !== columns.length || cells.some((cell) => !cell || isNaN(cell))) {
    throw new Error(`give ${plural(columns.length, "number")}, with decimal points and separated by spaces`);
  }
  return Object.fromEntries(columns.map((name, at) => [name, Number(cells[at])]));
}

/** Until someone has said otherwise, the list starts from what the model was sure of. */
function markTable({ name, columns, found }, labelled, save) {
  const marks = labelled ?? found;
  const field = (column, at) => ({
    name: column,
    label: heading(column),
    required: at < 2,
    ...(column !== "class" && { type: "number", step: "any" }),
  });
  const markIn = (values) =>
    Object.fromEntries(
      columns
        .filter((column) => values[column])
        .map((column) => [column, column === "class" ? values.class : Number(values[column])]),
    );
  const line = (mark) => [
    ...columns.map((column) => (column === "class" ? mark.class : number(mark[column]))),
    action("Not real", {
      title: "Take this one off the list",
      send: ({ who }) =>
        save(
          who,
          marks.filter((other) => other !== mark),
        ),
    }),
  ];
  return [
    h(
      "p",
      { class: "muted" },
      labelled
        ? `Labelled ${name}: ${number(marks.length)}`
        : `The model's ${name}, not yet confirmed: ${number(marks.length)}`,
    ),
    marks.length > 0 && table([...columns.map(heading), ""], marks.slice(0, MARKS_SHOWN).map(line)),
    row(
      action("Add a missed one", {
        title: `Add to the ${name}`,
        verb: "Add",
        fields: columns.map(field),
        send: (values) => save(values.who, [...marks, markIn(values)]),
      }),
      !labelled &&
        action("Confirm", { title: `These are all the ${name}`, send: ({ who }) => save(who, marks) }),
    ),
  ];
}
