// The frame around the pages: which one shows, and when it is drawn again.

import { forget, get } from "./api.js";
import { address, card, empty, h, patch } from "./dom.js";
import { time } from "./format.js";
import { connect, link, listeners } from "./live.js";
import { badge } from "./parts/badges.js";

// Each is a module in pages/. Those with a label are in the menu, and the others name the entry they are under.
const PAGES = {
  line: { label: "Line" },
  alarms: { label: "Alarms" },
  alarm: { under: "alarms" },
  lots: { label: "Lots" },
  lot: { under: "lots" },
  wafer: { under: "lots" },
  charts: { label: "Charts" },
  results: { label: "Results" },
  result: { under: "results" },
  models: { label: "Models" },
  model: { under: "models" },
  audit: { label: "Audit" },
};
// The least time between two fetches of a page, by what has happened, so that watching costs the agent little.
const PAUSES_MS = { refresh: 0, link: 0, alarm: 400, hold: 400 };
const LIVE_MS = 1000; // for what the page lists in `live`
const IDLE_MS = 5000;

// All are loaded now, since a browser never tries again a module that failed while the agent was away.
const modules = Object.fromEntries(Object.keys(PAGES).map((name) => [name, import(`./pages/${name}.js`)]));
const main = document.querySelector("main");
const element = (id) => document.getElementById(id);
let shown = { hash: null, live: [] };
let status = { alarms: {}, obstacles: [] };
let drawing = null; // the hash being drawn
let isDue = false;
let fetchedAt = 0;
let pending = { at: Infinity };

async function draw() {
  const hash = location.hash;
  if (drawing === hash) return void (isDue = true);
  [drawing, isDue] = [hash, false];
  const [, asked, query] = hash.match(/^(?:#\/)?([^?]*)(.*)$/);
  const name = Object.hasOwn(PAGES, asked) ? asked : "line";
  const [page, fresh] = await Promise.all([
    render(name, Object.fromEntries(new URLSearchParams(query))),
    get("/status").catch(() => null),
  ]);
  if (drawing !== hash) return;
  drawing = null;
  status = fresh ?? status;
  if (shown.hash !== hash) {
    main.replaceChildren(page.content);
    scrollTo(0, 0);
  } else if (fresh) patch(main.firstChild, page.content); // else the last view stays, marked as stale
  shown = { hash, live: page.live };
  drawFrame(name, page.title);
  if (isDue) draw();
}

async function render(name, params) {
  try {
    const { title, live = [], render } = await modules[name];
    return { title, live, content: await render(params) };
  } catch (error) {
    return {
      title: "Problem",
      live: [],
      content: card(empty(h("span", { class: "problem" }, error.message))),
    };
  }
}

function drawFrame(name, title) {
  const raised = status.alarms.raised ?? 0;
  const entry = ([page, { label }]) =>
    label &&
    h(
      "a",
      { href: address(page), "aria-current": page === (PAGES[name].under ?? name) && "page" },
      label,
      page === "alarms" && raised > 0 && h("span", { class: "count", title: "Not yet acknowledged" }, raised),
    );
  patch(element("pages"), h("nav", { id: "pages", "aria-label": "Pages" }, Object.entries(PAGES).map(entry)));
  document.title = `${raised ? `(${raised}) ` : ""}${title} · fabinspect`;
  element("log-out").hidden = !status.has_token;
  drawTrouble();
}

function drawTrouble() {
  const isLost = link.isUp === false;
  const [first, ...more] = status.obstacles;
  const trouble = isLost
    ? `The agent does not answer, so this page is out of date${link.heardAt ? ` since ${time(link.heardAt)}` : ""}. Trying again.`
    : first && `The agent is not ready: ${first}${more.length ? `, and ${more.length} more` : ""}.`;
  Object.assign(element("trouble"), { hidden: !trouble, textContent: trouble ?? "" });
  patch(
    element("link"),
    h("span", { id: "link", role: "status" }, link.isUp != null && badge(isLost ? "disconnected" : "live")),
  );
  document.body.classList.toggle("stale", isLost);
}

function refetch() {
  clearTimeout(pending.timer);
  pending = { at: Infinity };
  fetchedAt = performance.now();
  forget();
  draw();
}

function refetchAfter(pause) {
  const at = fetchedAt + pause;
  if (at >= pending.at) return;
  clearTimeout(pending.timer);
  pending = { at, timer: setTimeout(refetch, at - performance.now()) };
}

listeners.add((topic) => {
  if (topic === "link") drawTrouble();
  if (topic === "progress" && shown.live.includes(topic)) draw();
  refetchAfter(PAUSES_MS[topic] ?? (shown.live.includes(topic) ? LIVE_MS : IDLE_MS));
});

element("search").onsubmit = (event) => {
  event.preventDefault();
  location.hash = address("lots", { search: event.target.search.value.trim() || null });
};
addEventListener("hashchange", refetch);
connect();
draw();
