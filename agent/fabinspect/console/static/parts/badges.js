// Every state has a word and a sign of its own, so that none rests on colour.

import { h, row } from "../dom.js";
import { number } from "../format.js";

const STATES = {
  pass: ["good", "✓"],
  fail: ["bad", "✕"],
  review: ["warn", "?"],
  invalid: ["warn", "⊘"],
  incomplete: ["warn", "◐"],
  high: ["bad", "▲"],
  medium: ["warn", "◆"],
  low: ["quiet", "▼"],
  raised: ["bad", "!"],
  acknowledged: ["quiet", "✓"],
  shelved: ["quiet", "◷"],
  cleared: ["quiet", "○"],
  held: ["bad", "■"],
  released: ["quiet", "□"],
  live: ["good", "●"],
  disconnected: ["warn", "○"],
  online: ["quiet", "●"],
  measuring: ["quiet", "◉"],
  waiting: ["quiet", "○"],
  offline: ["warn", "○"],
  unreachable: ["warn", "⊘"],
  "in control": ["good", "✓"],
  drifting: ["warn", "▲"],
  "collecting a baseline": ["quiet", "◔"],
};

export const VERDICTS = ["pass", "fail", "review", "invalid", "incomplete"];
export const tone = (state) => STATES[state]?.[0] ?? "quiet";
export const sign = (state) => STATES[state]?.[1] ?? "·";

export const badge = (state, text = state) =>
  h("span", { class: `badge ${tone(state)}` }, h("span", { "aria-hidden": "true" }, `${sign(state)} `), text);

export const verdictCounts = (counts) =>
  row(
    VERDICTS.map((verdict) => counts[verdict] > 0 && badge(verdict, `${number(counts[verdict])} ${verdict}`)),
  );
