"""The record of one scan, and the outcome that it amounts to."""

from typing import Any

import numpy as np

from fabinspect.errors import InputError
from fabinspect.inspection import Measure, Outcome, Verdict
from fabinspect.inspectors.ars.reading import MAX_POINTS, ScatterReading
from fabinspect.inspectors.ars.scan.belief import Belief, Classifier
from fabinspect.inspectors.ars.settings import MIN_POINTS, Settings
from fabinspect.inspectors.ars.tool.faults import refuse_dark, refuse_saturated

MAX_DRAWN_POINTS = 2000
MAX_DRAWN_STEPS = 200


class Record:
    def __init__(self, classifier: Classifier, settings: Settings) -> None:
        self._classifier, self._settings = classifier, settings
        self._scan_s: float | None = None
        self._history: list[list[float]] = []
        self.positions_deg, self.intensity = np.empty((0, 2)), np.empty(0)
        self.belief = self._believe()
        self.is_settled = False

    def add(self, reading: ScatterReading) -> None:
        if len(self.intensity) + len(reading.intensity) > MAX_POINTS:
            raise InputError(f"the scan has more than {MAX_POINTS} points, the limit")
        self.positions_deg = np.concatenate([self.positions_deg, reading.positions_deg])
        self.intensity = np.concatenate([self.intensity, reading.intensity])
        self._scan_s = reading.scan_s
        refuse_saturated(self.intensity, self._settings)
        before, self.belief = self.belief, self._believe()
        self.is_settled = self.belief.is_settled(before, self._settings)

    def _believe(self) -> Belief:
        belief = self._classifier.believe(self.positions_deg, self.intensity)
        self._history.append([len(self.intensity), belief.strangeness, *belief.probabilities])
        return belief

    def findings(self) -> dict[str, Any]:
        levels, probabilities = self._settings.levels_percent, self.belief.probabilities
        likeliest = levels[probabilities.argmax()]
        scan_s = self._settings.motion.route_s(self.positions_deg) if self._scan_s is None else self._scan_s
        return {
            "vacancy_percent": int(likeliest) if likeliest.is_integer() else likeliest,
            "probabilities": {
                f"{a:g}": p for a, p in zip(levels, probabilities.round(8).tolist(), strict=True)
            },
            "unfamiliar_probability": round(self.belief.strangeness, 8),
            "points": len(self.intensity),
            "positions_deg": self.positions_deg.tolist(),
            "scan_s": round(scan_s, 3),
        }

    def cut_short(self, reason: str) -> Outcome:
        return Outcome(Verdict.INCOMPLETE, reason, "arm", self.findings(), evidence=self._evidence())

    def outcome(self) -> Outcome:
        belief, settings, findings = self.belief, self._settings, self.findings()
        refuse_dark(self.intensity, settings)
        verdict = belief.verdict(settings)
        cause, reason = (None, None) if verdict is Verdict.PASS else self._explain(verdict)
        measures = {
            "vacancy_percent": Measure(findings["vacancy_percent"], high=settings.limits.max_vacancy_percent),
            "scan_s": Measure(findings["scan_s"]),
        }
        misfit = belief.strangeness / settings.limits.max_unfamiliar_probability
        doubt = float(np.clip(2 * (1 - max(belief.chances(settings))), 0, 1))
        return Outcome(verdict, reason, cause, findings, measures, misfit, doubt, self._evidence())

    def _explain(self, verdict: Verdict) -> tuple[str, str]:
        belief, settings = self.belief, self._settings
        limit = settings.limits.max_vacancy_percent
        if verdict is Verdict.FAIL:
            level = settings.levels_percent[(belief.probabilities * settings.over_limit).argmax()]
            return "vacancies", f"{level:g} % of the rods are missing, and the limit is {limit:g} %"
        if belief.points < MIN_POINTS:
            return "unsure", "too few of the scan's points lie where this model needs them"
        if not belief.looks_familiar(settings):
            return "unfamiliar", (
                f"the sample is {100 * belief.strangeness:.0f} % likely to be unfamiliar to the model: "
                "look for clustered vacancies, other rods or a change in the laser's power"
            )
        good, bad = belief.chances(settings)
        return "unsure", (
            f"after {len(self.intensity)} points the sample is {100 * good:.1f} % likely to be good and "
            f"{100 * bad:.1f} % to be over the limit, which is too unsure for a verdict"
        )

    def _evidence(self) -> dict[str, Any]:
        history = np.array(self._history, np.float32)
        rows = np.unique(np.linspace(0, len(history) - 1, MAX_DRAWN_STEPS).round().astype(int))
        return {
            "intensity": self.intensity[:MAX_DRAWN_POINTS].astype(np.float32),
            "history": history[rows],  # a row a step: points, strangeness, the probability of each level
        }
