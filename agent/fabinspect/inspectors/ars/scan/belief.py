"""What a method makes of a scan so far."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from fabinspect.arrays import Array


@dataclass(frozen=True)
class Belief:
    familiar: Array  # the probability of each level, on a sample like those of training
    unfamiliar: Array  # and on any other
    points: int  # that it rests on
    plan: Callable[[Array], Array]  # from the positions commanded so far to the next ones
    # From further positions and intensities to the next belief: quick, and good enough to steer by.
    update: Callable[[Array, Array], "Belief"]
    suspicion: float = 0  # weighs against a pass, like probability, until look-alikes are ruled out
    flaw: str | None = None  # of the readings, which forbids a pass

    @property
    def probabilities(self) -> Array:
        return np.asarray(self.familiar + self.unfamiliar)

    @property
    def strangeness(self) -> float:
        return float(self.unfamiliar.sum())


class Classifier(Protocol):
    def believe(self, positions_deg: Array, intensity: Array) -> Belief:
        """From all the points of a scan, whatever their order."""
