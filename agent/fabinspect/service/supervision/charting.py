"""Putting finished lots on their charts, and reading a chart back."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from fabinspect.quality.alarms import DRIFT, Concern
from fabinspect.quality.audit import Signature
from fabinspect.quality.charts.baseline import Point, fit
from fabinspect.quality.charts.rules import Judgement, judge
from fabinspect.quality.charts.settings import ChartSettings
from fabinspect.quality.tallies import Tally, capability, lot_mean, pooled
from fabinspect.store import audit, charts, lots
from fabinspect.store.charts import Chart, ChartedLot, Standing
from fabinspect.store.database import Database
from fabinspect.store.lots import Visit

MEMORY = 10  # over the EWMA's weight: the lots after which it has forgotten where it began
RECENT_LOTS = 60  # that a chart shows, and that its capability is taken over


class Trace(NamedTuple):
    lots: list[ChartedLot]
    judgements: dict[int, Judgement]  # by the key of each lot since the baseline

    def standing(self) -> Standing:
        last = self.lots[-1]
        if (judgement := self.judgements.get(last.key)) is None:
            return Standing(last.point.value)
        indices = capability(pooled([lot.tally for lot in self.lots]))
        return Standing(last.point.value, judgement.low, judgement.high, bool(judgement.signals), *indices)


def finished(db: Database, tool: str, settings: ChartSettings, now: float, limit: int) -> list[Visit]:
    """The tool's oldest uncharted lots that it has moved on from."""
    visits = lots.uncharted(db, tool, limit + settings.lots_at_once)
    left_behind = len(visits) - settings.lots_at_once
    return [
        visit
        for at, visit in enumerate(visits)
        if at < left_behind or now - visit.last_at > settings.lot_seconds
    ]


def plot(db: Database, visit: Visit, settings: ChartSettings) -> Iterator[Concern]:
    """Yields a concern for each chart on which the lot breaks a rule."""
    lots.mark_charted(db, visit.key)
    charted = {
        measure: list(wafers.values())
        for measure, wafers in lots.tallies(db, visit.key).items()
        if settings.measures is None or measure in settings.measures
    }
    for measure, wafers in charted.items():
        lot = pooled(wafers)
        point = _point(lot, wafers)
        chart = charts.of(db, visit, measure, bool(lot.is_count and lot.area_cm2), len(charted))
        key = charts.put(db, chart, visit, point, lot)
        if chart.baseline is None:
            _try_to_freeze(db, chart, settings)
        past = trace(db, chart, settings, RECENT_LOTS)
        charts.note(db, chart, past.standing() if past.lots else Standing())
        if (judgement := past.judgements.get(key)) and judgement.signals and charts.claim_alarm(db, key):
            reason = (
                f"{chart.name} is {point.value:.5g} in lot {visit.lot}, against a baseline of "
                f"{chart.centre:.5g}: {'; '.join(judgement.signals)}"
            )
            yield Concern(visit.tool, DRIFT, reason, lot=visit.lot, chart=chart.key)


def trace(db: Database, chart: Chart, settings: ChartSettings, limit: int) -> Trace:
    """The latest lots, judged."""
    history = charts.latest(db, chart, limit + round(MEMORY / settings.ewma_weight))
    if chart.baseline is None:
        return Trace(history[-limit:], {})
    watched = [lot for lot in history if lot.key > (chart.frozen_after or 0)]
    judged = judge((lot.point for lot in watched), chart.baseline, settings, chart.siblings)
    return Trace(history[-limit:], dict(zip((lot.key for lot in watched), judged, strict=True)))


def restart(db: Database, chart: Chart, by: Signature, now: datetime) -> None:
    charts.begin_again(db, chart)
    audit.record(db, f"chart-{chart.key}", chart.tool, f"restarted the baseline of {chart.name}", by, now)


def _point(lot: Tally, wafers: Sequence[Tally]) -> Point:
    if not lot.is_count:
        return Point(lot_mean(wafers))
    exposure = lot.area_cm2 or lot.n
    return Point(lot.total / exposure, exposure)


def _try_to_freeze(db: Database, chart: Chart, settings: ChartSettings) -> None:
    collected = charts.latest(db, chart, settings.baseline_lots)
    if len(collected) == settings.baseline_lots and (baseline := fit([lot.point for lot in collected])):
        charts.freeze(db, chart, baseline, collected[-1].key)
