// The dialog before every change: it asks who is acting and why, for the audit trail.

import { h, row } from "../dom.js";
import { refresh } from "../live.js";

export const WHY = { name: "why", label: "Reason", required: true };
export const NOTE = { name: "why", label: "Note (optional)" };

/** A field with `options`, pairs of a value and its label, is a list. `send` gets all values and `who`. */
export function ask({ title, about, verb, fields = [], send }) {
  const who = {
    name: "who",
    label: "Your name",
    required: true,
    value: localStorage.getItem("who"),
    maxlength: 100,
  };
  const problem = h("p", { class: "problem", role: "alert" });
  const confirm = h("button", { class: "primary" }, verb);
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");

  async function onsubmit(event) {
    event.preventDefault();
    const values = Object.fromEntries(new FormData(event.target));
    localStorage.setItem("who", values.who);
    confirm.disabled = true;
    try {
      await send(values);
      dialog.close();
    } catch (error) {
      problem.textContent = error.message;
    }
    confirm.disabled = false;
    refresh();
  }

  const form = h(
    "form",
    { class: "stack", onsubmit },
    h("h2", {}, title),
    about && h("p", { class: "muted" }, about),
    [who, ...fields].map(field),
    problem,
    row(cancel, confirm),
  );
  const dialog = h("dialog", { class: "card", "aria-label": title }, form);
  dialog.onclose = () => dialog.remove();
  document.body.append(dialog);
  dialog.showModal();
  (form.querySelector(":invalid") ?? confirm).focus();
}

/** A button that opens the dialog. */
export const action = (label, dialog) =>
  h("button", { onclick: () => ask({ verb: label, ...dialog }) }, label);

function field({ label, options, ...attributes }) {
  const choices = options?.map(([value, text]) =>
    h("option", { value, selected: value === attributes.value }, text),
  );
  return h("label", {}, label, h(options ? "select" : "input", attributes, choices));
}
