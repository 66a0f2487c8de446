"""What a method makes of a scan so far, and when that is enough for a verdict."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from fabinspect.inspection import Verdict
from fabinspect.inspectors.ars.settings import MIN_POINTS, Settings
from fabinspect.inspectors.ars.tool.hemisphere import Array

MIN_POINTS_TO_PASS_EARLY = 36  # a few dark speckles in a row can make a bad sample look flawless
SURELY_UNFAMILIAR = 0.995  # to stop at a review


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

    def looks_familiar(self, settings: Settings) -> bool:
        return self.strangeness <= settings.limits.max_unfamiliar_probability

    def chances(self, settings: Settings) -> tuple[float, float]:
        """That the sample is within the limit, and that it is over."""
        over = settings.over_limit
        return float(self.probabilities[~over].sum()), float(self.probabilities[over].sum())

    def verdict(self, settings: Settings) -> Verdict:
        good, bad = self.chances(settings)
        if self.points < MIN_POINTS or self.strangeness > 1 / 2:
            return Verdict.REVIEW
        if good >= settings.limits.pass_certainty and self.looks_familiar(settings):
            return Verdict.PASS
        return Verdict.FAIL if bad >= settings.fail_certainty else Verdict.REVIEW

    def is_settled(self, before: "Belief", settings: Settings) -> bool:
        """Whether to stop early. A level must hold for two reports, as one lucky stroke can lift it."""
        if settings.scan.confidence is None or self.points < MIN_POINTS:
            return False
        verdict = self.verdict(settings)
        if verdict is Verdict.REVIEW:
            return self.strangeness >= SURELY_UNFAMILIAR
        if verdict is Verdict.PASS and self.points < MIN_POINTS_TO_PASS_EARLY:
            return False
        held = np.minimum(self.probabilities, before.probabilities).max()
        return bool(held >= settings.scan.confidence) and self.looks_familiar(settings)


class Classifier(Protocol):
    def believe(self, positions_deg: Array, intensity: Array) -> Belief: ...
