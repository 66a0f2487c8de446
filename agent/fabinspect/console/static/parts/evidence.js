// The pictures and files that show why a measurement got its verdict.

import { get, url } from "../api.js";
import { card, empty, h, row } from "../dom.js";
import { refresh } from "../live.js";

let evidence = {}; // of one result. Drawing it takes a moment, for which the page does not wait

export function evidenceCards(key) {
  const base = `/results/${encodeURIComponent(key)}`;
  if (evidence.key !== key) {
    const asked = (evidence = { key });
    get(`${base}/evidence`)
      .then(
        (made) => Object.assign(asked, made),
        (error) => (asked.problem = error.message),
      )
      .then(refresh);
  }
  if (!evidence.pictures)
    return card("Evidence", empty(evidence.problem ? `No pictures: ${evidence.problem}.` : "Drawing…"));
  const picture = (name, at) => {
    const src = url(`${base}/pictures/${at}`);
    return card(name, h("figure", {}, h("a", { href: src }, h("img", { src, alt: name }))));
  };
  const attachment = (suffix, at) =>
    h("a", { class: "button", href: url(`${base}/attachments/${at}`) }, `.${suffix}`);
  return [
    evidence.pictures.length
      ? evidence.pictures.map(picture)
      : card("Evidence", empty("This result has nothing to draw.")),
    evidence.attachments.length > 0 && card("Files", row(evidence.attachments.map(attachment))),
  ];
}
