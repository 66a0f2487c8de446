"""The demo in a terminal: a row a tool, and the latest alarms."""

from collections import Counter, deque

from rich.console import Group
from rich.table import Column, Table
from rich.text import Text

from fabinspect.demo.tools import TOOLS
from fabinspect.exports.summary import summarise
from fabinspect.inspection import Verdict
from fabinspect.protocol.replies import Result

ALARMS_SHOWN = 6
STYLES = {Verdict.PASS: "green", Verdict.FAIL: "bold red"}


class Board:
    def __init__(self) -> None:
        self._passed: Counter[str | None] = Counter()
        self._measured: Counter[str | None] = Counter()
        self._latest: dict[str | None, Result] = {}
        self._alarms: deque[Result] = deque(maxlen=ALARMS_SHOWN)

    def add(self, result: Result) -> None:
        self._latest[result.tool] = result
        self._measured[result.tool] += 1
        if result.verdict is Verdict.PASS:
            self._passed[result.tool] += 1
        else:
            self._alarms.appendleft(result)

    def __rich__(self) -> Group:
        tools = _table("Simulated tools", "Tool", "Model", "Passed", "Latest", last="Findings")
        for name, tool in TOOLS.items():
            latest = self._latest.get(name)
            cells = (_verdict(latest), Text(summarise(latest))) if latest else ("measuring",)
            tools.add_row(name, tool.model, f"{self._passed[name]} of {self._measured[name]}", *cells)
        alarms = _table("Latest alarms", "Tool", "Lot", "Wafer", "Verdict", last="Reason")
        for result in self._alarms.copy():
            alarms.add_row(result.tool, result.lot, result.wafer, _verdict(result), Text(result.reason or ""))
        return Group(tools, alarms)


def _table(title: str, *headers: str, last: str) -> Table:
    columns = [*(Column(header, no_wrap=True) for header in headers), Column(last, ratio=1, no_wrap=True)]
    return Table(*columns, title=title, title_justify="left", expand=True)


def _verdict(result: Result) -> Text:
    return Text(result.verdict, STYLES.get(result.verdict, "yellow"))
