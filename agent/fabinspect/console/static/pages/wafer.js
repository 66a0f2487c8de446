import { get, url } from "../api.js";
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
  tabs,
} from "../dom.js";
import { heading, number, plural, quantity } from "../format.js";
import { badge, verdictCounts } from "../parts/badges.js";
import { statistics } from "../parts/statistics.js";
import { defectMap, measureMap } from "../parts/wafer-map.js";

const SITES_LISTED = 12;

export const title = "Wafer";
export const live = ["result"];

export async function render(params) {
  const { tool, lot, wafer = "", model, measure, zoom } = params;
  const map = await get("/wafer", { tool, lot, wafer, model });
  const names = Object.keys(map.measures);
  const name = names.includes(measure) ? measure : names[0];
  const hasDefects = Object.keys(map.defects).length > 0;
  const isCounted = name ? "total" in map.measures[name] : hasDefects;
  const results = Object.values(map.verdicts).reduce((sum, count) => sum + count);
  const unplaced = map.sites.filter((site) => !site.at_mm).length;
  const worstFirst = map.sites.toSorted((a, b) => (a.verdict === "pass") - (b.verdict === "pass"));
  const siteRow = ({ key, id, verdict, at_mm, values }) => [
    link("result", { key }, badge(verdict)),
    at_mm?.map((mm) => number(mm)).join(", "),
    number(values[name]),
    link("result", { key }, id),
  ];
  return stack(
    apart(
      row(
        h("h1", {}, wafer ? `Wafer ${wafer}` : "Unnamed wafers", " of lot ", lotLink(lot)),
        muted(`${tool}, ${map.model}`),
      ),
      row(
        h("a", { class: "button", href: url("/export/csv", { tool, lot, wafer }) }, "CSV"),
        isCounted && h("a", { class: "button", href: url("/export/klarf", { tool, lot, wafer }) }, "KLARF"),
      ),
    ),
    columns(
      card(
        isCounted
          ? apart(
              h("h2", {}, "Defects"),
              hasDefects &&
                link(
                  "wafer",
                  { ...params, zoom: zoom ? null : 1 },
                  zoom ? "Whole wafer" : "Zoom to the defects",
                ),
            )
          : tabs(
              "wafer",
              params,
              "measure",
              name,
              names.map((each) => [each, quantity(each).label]),
            ),
        isCounted
          ? defectMap(map, zoom)
          : unplaced < map.sites.length
            ? measureMap(map, name ?? "value")
            : empty("No result gives its place on the wafer, so there is no map."),
        unplaced > 0 &&
          muted(
            `No place on the wafer is given for ${plural(unplaced, "result")}${hasDefects ? ", whose defects are drawn from the centre" : ""}.`,
          ),
        map.sites.length < results &&
          muted(`The map shows ${number(map.sites.length)} of ${plural(results, "result")}.`),
      ),
      stack(
        card(
          apart(h("h2", {}, "Statistics"), verdictCounts(map.verdicts)),
          names.map((each) => [muted(quantity(each).label), facts(statistics(each, map.measures[each]))]),
          results > (map.measures[name]?.n ?? 0) && muted("Failed readings are left out."),
        ),
        card(
          apart(h("h2", {}, "Sites"), link("results", { tool, lot, wafer }, `All ${number(results)}`)),
          table(
            ["Verdict", "Place (mm)", heading(name ?? "value"), "Id"],
            worstFirst.slice(0, SITES_LISTED).map(siteRow),
          ),
        ),
      ),
    ),
  );
}
