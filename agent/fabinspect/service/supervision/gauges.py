"""The state of the process for Prometheus, read from the journal at each scrape."""

from collections.abc import Iterator
from itertools import product

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from fabinspect.inspection import Measure
from fabinspect.quality.alarms import Severity, State
from fabinspect.quality.tallies import MEASURED
from fabinspect.service.config import Config
from fabinspect.service.supervision import charting
from fabinspect.store import alarms, charts, holds, search
from fabinspect.store.journal import Journal

LOOK_BACK = 50  # results, for one that was measured
FAMILIES = {
    "open_alarms": ("Alarms not yet cleared", "severity", "state"),
    "held_lots": ("Lots on hold",),
    "measure": ("The latest measured value", "measure"),
    "measure_limit": ("The recipe's limits on it", "measure", "side"),
    "chart_value": ("The latest charted lot", "measure"),
    "chart_signal": ("1 while the latest charted lot breaks a rule", "measure"),
    "chart_limit": ("The control limits on a lot", "measure", "side"),
    "chart_cpk": ("Process capability over recent lots", "measure"),
}

Sample = tuple[str, list[str], float | None]  # a family, its labels after the tool, and a value if known


class Gauges(Collector):
    def __init__(self, config: Config, journal: Journal) -> None:
        self._config, self._journal = config, journal

    def collect(self) -> list[GaugeMetricFamily]:
        families = {
            name: GaugeMetricFamily(f"fabinspect_{name}", meaning, labels=["tool", *labels])
            for name, (meaning, *labels) in FAMILIES.items()
        }
        open_alarms, held = alarms.census(self._journal.reader), holds.census(self._journal.reader)
        for tool in self._config.tools:
            samples: list[Sample] = [("held_lots", [], held.get(tool, 0)), *self._process(tool)]
            for severity, state in product(Severity, State):
                if state is not State.CLEARED:
                    samples.append(
                        ("open_alarms", [severity, state], open_alarms.get((tool, severity, state), 0))
                    )
            for name, labels, value in samples:
                if value is not None:
                    families[name].add_metric([tool, *map(str, labels)], value)
        return list(families.values())

    def _process(self, tool: str) -> Iterator[Sample]:
        db = self._journal.reader
        measured = (row["key"] for row in search.verdicts(db, tool, LOOK_BACK) if row["verdict"] in MEASURED)
        if (result := search.get(db, next(measured, 0))) is None:
            return
        for name, measure in result.measures.items():
            yield from _with_limits("measure", "measure_limit", name, measure)
        for chart in charts.find(db, tool=tool, model=result.model.name):
            past = charting.trace(db, chart, self._config.tools[tool].charts, charting.RECENT_LOTS)
            if past.lots:
                limits = (past.latest.low, past.latest.high) if past.latest else (None, None)
                yield from _with_limits(
                    "chart_value", "chart_limit", chart.name, Measure(past.lots[-1].point.value, *limits)
                )
                yield "chart_signal", [chart.name], bool(past.latest and past.latest.signals)
                yield "chart_cpk", [chart.name], past.capability[1] if chart.baseline else None


def _with_limits(family: str, limits_family: str, name: str, measure: Measure) -> Iterator[Sample]:
    yield family, [name], measure.value
    yield limits_family, [name, "low"], measure.low
    yield limits_family, [name, "high"], measure.high
