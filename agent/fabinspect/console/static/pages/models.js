// Which model serves each tool, and how it is doing.

import { get } from "../api.js";
import { card, h, link, stack, table } from "../dom.js";
import { healthBadge, modelName } from "../parts/models.js";

export const title = "Models";
export const live = ["heartbeat"];

export async function render() {
  const line = ({ tool, lineup, health }) => [
    link("model", { tool }, tool),
    modelName(lineup.serving),
    healthBadge(health),
    modelName(lineup.shadow),
  ];
  const rows = (await get("/models")).map(line);
  return stack(
    h("h1", {}, title),
    card(table(["Tool", "In service", "Health", "Shadow"], rows, "The models are warming up.")),
  );
}
