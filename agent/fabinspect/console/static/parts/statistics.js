// The statistics of one measure over a wafer or a lot, by their headings.

import { amount, number } from "../format.js";

export function statistics(name, tally) {
  if (!tally) return {};
  if ("total" in tally)
    return {
      Count: number(tally.total),
      "Per cm²": number(tally.per_cm2, 3),
      "Area (cm²)": number(tally.area_cm2, 3),
      Readings: number(tally.n),
    };
  return {
    Mean: amount(name, tally.mean),
    SD: amount(name, tally.sd, 3),
    Range: amount(name, tally.range, 3),
    Uniformity: tally.uniformity_percent == null ? null : `±${number(tally.uniformity_percent, 3)} %`,
    Readings: number(tally.n),
  };
}
