import { get } from "../api.js";
import { apart, card, chooser, h, link, muted, row, stack, tabs } from "../dom.js";
import { capital, number } from "../format.js";
import { alarmAction, alarmTable } from "../parts/alarms.js";

const STATES = ["open", "raised", "acknowledged", "shelved", "cleared"];
const PAGE = 50;

export const title = "Alarms";

export async function render({ state = "open", tool, skip = 0 }) {
  const [{ count, alarms }, { tools }] = await Promise.all([
    get("/alarms", { state, tool, skip, limit: PAGE }),
    get("/tools"),
  ]);
  const [first, end] = [Number(skip), Number(skip) + alarms.length];
  return stack(
    apart(
      h("h1", {}, title),
      row(
        alarmAction("Acknowledge", alarms, "Acknowledge all shown"),
        alarmAction(
          "Clear",
          alarms.filter((alarm) => alarm.state === "acknowledged"),
          "Clear those acknowledged",
        ),
        chooser(
          "alarms",
          { state, tool },
          "tool",
          "All tools",
          tools.map(({ tool }) => tool),
        ),
      ),
    ),
    card(
      tabs(
        "alarms",
        { tool },
        "state",
        state,
        STATES.map((name) => [name, capital(name)]),
      ),
      alarmTable(alarms, `No ${state} alarms${tool ? ` on ${tool}` : ""}.`),
      (first > 0 || end < count) &&
        row(
          muted(`${number(first + 1)} to ${number(end)} of ${number(count)}`),
          first > 0 && link("alarms", { state, tool, skip: Math.max(first - PAGE, 0) }, "Previous"),
          end < count && link("alarms", { state, tool, skip: end }, "Next"),
        ),
    ),
  );
}
