"""What a method makes of a scan so far, and when that is enough for a verdict."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from fabinspect.inspection import Verdict
from fabinspect.inspectors.ars.hemisphere import Array
from fabinspect.inspectors.ars.settings import MIN_POINTS, Settings

FAMILIAR_ENOUGH = 0.9  # to stop at a fail, so that another kind of sample is not blamed on vacancies


@dataclass(frozen=True)
class Belief:
    familiar: Array  # the probability of each level, on a sample like those of training
    unfamiliar: Array  # and on any other
    points: int  # that it rests on
    plan: Callable[[Array], Array]  # from the positions commanded so far to the next ones

    @property
    def probabilities(self) -> Array:
        return np.asarray(self.familiar + self.unfamiliar)

    @property
    def strangeness(self) -> float:
        return float(self.unfamiliar.sum())

    def chances(self, settings: Settings) -> tuple[float, float]:
        """That a pass would be right, and that a fail would."""
        over = settings.over_limit
        return float(self.familiar[~over].sum()), float(self.probabilities[over].sum())

    def verdict(self, settings: Settings) -> Verdict:
        good, bad = self.chances(settings)
        if self.points < MIN_POINTS or self.strangeness > 1 / 2:
            return Verdict.REVIEW
        if max(good, bad) < settings.limits.certainty:
            return Verdict.REVIEW
        return Verdict.PASS if good > bad else Verdict.FAIL

    def is_settled(self, settings: Settings) -> bool:
        """Whether the scan may stop before its last point."""
        if settings.scan.confidence is None:
            return False
        if self.verdict(settings) is Verdict.REVIEW:
            return self.strangeness >= settings.limits.certainty
        return (
            self.probabilities.max() >= settings.scan.confidence and self.strangeness <= 1 - FAMILIAR_ENOUGH
        )


class Classifier(Protocol):
    def believe(self, positions_deg: Array, intensity: Array) -> Belief: ...
