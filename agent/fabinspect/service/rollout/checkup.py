"""Watching the health of one tool's model, as metrics and an alarm."""

import math
from functools import partial
from statistics import fmean, median

from fabinspect.quality.alarms import Concern
from fabinspect.quality.health import Health, HealthLimits, Vitals, diagnose
from fabinspect.service.commons import Commons
from fabinspect.service.metrics import Metrics
from fabinspect.service.models import WarmModel
from fabinspect.store import lineups, symptoms
from fabinspect.store.database import Database
from fabinspect.store.symptoms import Casebook, Direction, Wafer

CAUSE = "model_health"
GAUGED = {
    "misfit": "Median misfit of recent wafers; above 1 the model cannot vouch",
    "misfit_baseline": "Median misfit of the model's first wafers",
    "review_share": "Share of recent wafers sent to review",
    "label_error": "Root mean square error against the latest labels, in their unit",
    "overturned_share": "Share of the latest decisions that contradict the verdict",
}


class HealthGauges:
    def __init__(self, metrics: Metrics) -> None:
        self._healthy = metrics.gauge("model_healthy", "0 while the model shows a symptom of drift", "tool")
        self._vitals = {name: metrics.gauge(f"model_{name}", text, "tool") for name, text in GAUGED.items()}

    def show(self, tool: str, health: Health) -> None:
        self._healthy.labels(tool).set(not health.symptoms)
        for name, gauge in self._vitals.items():
            value = getattr(health.vitals, name)
            gauge.labels(tool).set(math.nan if value is None else value)


class Checkup:
    def __init__(self, tool: str, commons: Commons, gauges: HealthGauges) -> None:
        self._tool, self._commons, self._gauges = tool, commons, gauges
        self._limits = commons.config.tools[tool].health
        self._sha256: str | None = None
        self._mark: object = None
        self.health = Health()
        gauges.show(tool, self.health)

    async def update(self, model: WarmModel) -> None:
        is_new = model.bundle.sha256 != self._sha256
        before = Health() if is_new else self.health
        mark, health = await self._commons.journal.read(partial(self._examine, model=model, before=before))
        journal, supervisor = self._commons.journal, self._commons.supervisor
        if health.symptoms.keys() - before.symptoms.keys():
            found = "; ".join(health.symptoms.values())
            reason = f"the model {model.bundle.manifest.name} may no longer fit the process: {found}"
            await journal.write(partial(supervisor.on_concern, concern=Concern(self._tool, CAUSE, reason)))
        elif not health.symptoms and (is_new or before.symptoms):  # an alarm may stand from before
            await journal.write(partial(supervisor.on_recovery, tool=self._tool, cause=CAUSE))
        self._sha256, self._mark, self.health = model.bundle.sha256, mark, health
        self._gauges.show(self._tool, health)

    def _examine(self, db: Database, model: WarmModel, before: Health) -> tuple[object, Health]:
        mark = model.bundle.sha256, symptoms.mark(db, self._tool)
        if mark == self._mark:
            return mark, before
        vitals = take_vitals(Casebook(db, self._tool, model.bundle.sha256), self._limits)
        if vitals.label_error is None:
            return mark, diagnose(vitals, self._limits, 0, "", before)
        form = model.kind.form(model.bundle)
        return mark, diagnose(vitals, self._limits, form.small_error, form.error_unit, before)


def take_vitals(casebook: Casebook, limits: HealthLimits) -> Vitals:
    def label_error(direction: Direction) -> float | None:
        errors = casebook.label_errors(direction, limits.window_labels)
        return math.hypot(*errors) / math.sqrt(len(errors)) if len(errors) == limits.window_labels else None

    stints = lineups.stints(casebook.db, casebook.tool, casebook.sha256)
    recent = casebook.wafers(stints[-1], "DESC", limits.window_wafers)
    beginnings = (casebook.wafers(stint, "ASC", limits.window_wafers) for stint in stints)
    misfits, baseline = _misfits(recent), _misfits(next(filter(None, beginnings), None))
    overturned = casebook.overturned(limits.window_labels)
    return Vitals(
        misfit=median(misfits) if misfits else None,
        misfit_baseline=median(baseline) if baseline else None,
        misfit_baseline_high=max(baseline[:-1], default=None),
        review_share=fmean(wafer.review_share for wafer in recent) if recent else None,
        label_error=label_error("DESC"),
        label_error_baseline=label_error("ASC"),
        overturned_share=fmean(overturned) if len(overturned) == limits.window_labels else None,
    )


def _misfits(wafers: list[Wafer] | None) -> list[float]:
    return sorted(wafer.misfit for wafer in wafers or () if wafer.misfit is not None)
