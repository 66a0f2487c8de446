// Building and patching the page. Text only ever becomes text nodes, so a lot's name is never markup.

const HANDLERS = ["onclick", "onchange", "onsubmit"];

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (HANDLERS.includes(name)) node[name] = value;
    else if (value != null && value !== false) node.setAttribute(name, value === true ? "" : value);
  }
  for (const child of children.flat(Infinity)) if (child != null && child !== false) node.append(child);
  return node;
}

export const h = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Make `shown` like `fresh` in place, so that focus, selection and a click under way survive. */
export function patch(shown, fresh) {
  if (shown.nodeName !== fresh.nodeName) return shown.replaceWith(fresh);
  if (shown.nodeType === Node.TEXT_NODE) {
    if (shown.data !== fresh.data) shown.data = fresh.data;
    return;
  }
  for (const name of shown.getAttributeNames()) if (!fresh.hasAttribute(name)) shown.removeAttribute(name);
  for (const { name, value } of fresh.attributes)
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  for (const name of HANDLERS) shown[name] = fresh[name];
  const [before, after] = [[...shown.childNodes], [...fresh.childNodes]];
  after.forEach((child, at) => (at < before.length ? patch(before[at], child) : shown.append(child)));
  before.slice(after.length).forEach((child) => child.remove());
}

export function withQuery(path, params = {}) {
  const query = String(new URLSearchParams(Object.entries(params).filter(([, value]) => value != null)));
  return query ? `${path}?${query}` : path;
}

export const address = (page, params) => withQuery(`#/${page}`, params);
export const link = (page, params, ...children) => h("a", { href: address(page, params) }, children);
export const lotLink = (lot) => (lot ? link("lot", { lot }, lot) : "–");

export const stack = (...children) => h("div", { class: "stack" }, children);
export const columns = (...children) => h("div", { class: "columns" }, children);
export const row = (...children) => h("div", { class: "row" }, children);
export const apart = (...children) => h("div", { class: "row apart" }, children);
export const muted = (...children) => h("span", { class: "muted" }, children);
export const empty = (...children) => h("p", { class: "empty" }, children);
export const wide = (text) => h("span", { class: "wide", title: text }, text);

/** A string for a title becomes its heading. */
export const card = (title, ...children) =>
  h("section", { class: "card" }, typeof title === "string" ? h("h2", {}, title) : title, children);

export function table(headings, rows, ifNone = "Nothing matches.") {
  if (!rows.length) return empty(ifNone);
  const line = (tag, cells) =>
    h(
      "tr",
      {},
      cells.map((cell) => h(tag, {}, cell ?? "–")),
    );
  const body = h(
    "tbody",
    {},
    rows.map((cells) => line("td", cells)),
  );
  return h("div", { class: "scroll" }, h("table", {}, h("thead", {}, line("th", headings)), body));
}

/** Named values side by side. Those that are not known are left out. */
export function facts(values) {
  const known = Object.entries(values).filter(([, value]) => value != null);
  return h(
    "dl",
    {},
    known.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))),
  );
}

/** Links to the same page that differ in one parameter. `choices` are pairs of a value and its label. */
export function tabs(page, params, name, chosen, choices) {
  const tab = ([value, label]) =>
    h(
      "a",
      { href: address(page, { ...params, [name]: value }), "aria-current": value === chosen && "true" },
      label,
    );
  return h("nav", {}, choices.map(tab));
}

export function chooser(page, params, name, ifAny, values) {
  const onchange = ({ target }) =>
    (location.hash = address(page, { ...params, [name]: target.value || null }));
  const options = values.map((value) => h("option", { value, selected: value === params[name] }, value));
  return h("select", { onchange, "aria-label": name }, h("option", { value: "" }, ifAny), options);
}
