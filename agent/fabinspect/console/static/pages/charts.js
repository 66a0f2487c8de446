import { get, post } from "../api.js";
import { apart, card, chooser, columns, empty, h, muted, stack } from "../dom.js";
import { heading } from "../format.js";
import { WHY, action } from "../parts/ask.js";
import { chartCard } from "../parts/control-chart.js";

const SHOWN = 16;
const ORDER = ["drifting", "in control", "collecting a baseline"];

export const title = "Charts";
export const live = ["result"];

export async function render({ tool }) {
  const [{ charts }, { tools }] = await Promise.all([get("/charts", { tool }), get("/tools")]);
  const urgent = charts.toSorted((a, b) => ORDER.indexOf(a.status) - ORDER.indexOf(b.status));
  const shown = await Promise.all(
    (tool ? urgent : urgent.slice(0, SHOWN)).map(({ key }) => get(`/charts/${key}`)),
  );
  return stack(
    apart(
      h("h1", {}, "Control charts"),
      chooser(
        "charts",
        { tool },
        "tool",
        "All tools",
        tools.map(({ tool }) => tool),
      ),
    ),
    charts.length
      ? columns(shown.map((chart) => chartCard(chart, chart.centre != null && restartAction(chart))))
      : card(
          empty(
            "A chart begins when a tool finishes its first lot. Only results that name a lot are charted.",
          ),
        ),
    shown.length < charts.length &&
      muted(`These are ${shown.length} of ${charts.length}. Choose a tool to see all of its charts.`),
  );
}

const restartAction = ({ key, tool, model, measure, baseline_lots }) =>
  action("New baseline", {
    title: `New baseline for ${heading(measure)} on ${tool} (${model})`,
    about: `The limits are dropped, and this chart raises no alarm until ${baseline_lots} more lots have set new ones.`,
    fields: [WHY],
    send: (values) => post(`/charts/${key}/restart`, values),
  });
