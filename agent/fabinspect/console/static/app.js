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
const AT_ONCE = ["refresh", "link", "alarm", "hold"];
const CALM_MS = 1000; // a stream of results redraws the page no more often

// All are loaded now, since a browser never tries again a module that failed while the agent was away.
const modules = Object.fromEntries(Object.keys(PAGES).map((name) => [name, import(`./pages/${name}.js`)]));
const main = document.querySelector("main");
const element = (id) => document.getElementById(id);
let shown = { hash: null, live: [] };
let status = { alarms: {}, obstacles: [] };
let drawing = null; // the hash being drawn
let isDue = false;
let calm = null;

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
    return { title: "Problem", live: ["heartbeat", "result"], content: card(empty(h("span", { class: "problem" }, error.message))) };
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
  patch(element("link"), h("span", { id: "link", role: "status" }, badge(isLost ? "disconnected" : "live")));
  document.body.classList.toggle("stale", isLost);
}

function refetch() {
  clearTimeout(calm);
  calm = null;
  forget();
  draw();
}

listeners.add((topic) => {
  if (topic === "link") drawTrouble();
  if (AT_ONCE.includes(topic)) return refetch();
  if (topic === "progress" && shown.live.includes(topic)) draw();
  if (shown.live.includes(topic) || topic === "heartbeat") calm ??= setTimeout(refetch, CALM_MS);
});

element("search").onsubmit = (event) => {
  event.preventDefault();
  location.hash = address("lots", { search: event.target.search.value.trim() || null });
};
addEventListener("hashchange", refetch);
connect();
draw();
