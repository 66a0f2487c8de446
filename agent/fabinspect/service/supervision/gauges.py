"""The state of the process for Prometheus, read from the journal at each scrape."""

from collections.abc import Iterator
from itertools import product

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from fabinspect.quality.alarms import Severity, State
from fabinspect.quality.tallies import MEASURED
from fabinspect.service.config import Config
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
        db = self._journal.reader
        open_alarms = alarms.census(db)
        for tool in self._config.tools:
            samples: list[Sample] = [("held_lots", [], holds.count(db, tool)), *self._process(tool)]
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
            yield "measure", [name], measure.value
            yield "measure_limit", [name, "low"], measure.low
            yield "measure_limit", [name, "high"], measure.high
        for chart in charts.find(db, tool=tool, model=result.model.name):
            yield "chart_value", [chart.name], chart.standing.value
            yield "chart_limit", [chart.name, "low"], chart.standing.low
            yield "chart_limit", [chart.name, "high"], chart.standing.high
            yield "chart_signal", [chart.name], chart.standing.is_drifting
            yield "chart_cpk", [chart.name], chart.standing.cpk
