import { h, muted } from "../dom.js";
import { badge } from "./badges.js";

export const modelName = (model) => model && h("span", {}, model.name, " ", muted(model.sha256.slice(0, 8)));

export function healthBadge({ vitals, symptoms }) {
  if (Object.keys(symptoms).length) return badge("drifting");
  return vitals.review_share == null ? badge("collecting a baseline") : badge("in control", "healthy");
}
