"""The record of one scan: its points, and what is believed of them."""

from typing import Any

import numpy as np

from fabinspect.arrays import Array
from fabinspect.errors import InputError
from fabinspect.inspectors.ars.reading import MAX_POINTS, ScatterReading
from fabinspect.inspectors.ars.scan.belief import Belief, Classifier
from fabinspect.inspectors.ars.settings import Settings
from fabinspect.inspectors.ars.tool.faults import refuse_saturated

REFIT_GROWTH = 3
LIVE_POINTS = 1000  # as many as the console draws
MAX_DRAWN_POINTS = 2000
MAX_DRAWN_STEPS = 200


class Record:
    """New points update the belief. It is refitted only as the scan triples, so the work stays linear."""

    def __init__(self, classifier: Classifier, settings: Settings) -> None:
        self._classifier, self._settings = classifier, settings
        self._positions_deg: list[list[float]] = []
        self._intensity: list[float] = []
        self._scan_s: float | None = None
        self._history: dict[int, list[float]] = {}
        self._fitted = 0
        self._adopt(classifier.believe(self.positions_deg, self.intensity))

    @property
    def count(self) -> int:
        return len(self._intensity)

    @property
    def positions_deg(self) -> Array:
        return np.reshape(self._positions_deg, (-1, 2))

    @property
    def intensity(self) -> Array:
        return np.array(self._intensity)

    def add(self, reading: ScatterReading) -> None:
        if self.count + len(reading.intensity) > MAX_POINTS:
            raise InputError(f"the scan has more than {MAX_POINTS} points, the limit")
        self._positions_deg += reading.positions_deg.tolist()
        self._intensity += reading.intensity.tolist()
        self._scan_s = reading.scan_s
        if self.count >= REFIT_GROWTH * self._fitted:
            self.refit()
        else:
            self._adopt(self.belief.update(reading.positions_deg, reading.intensity))

    def refit(self) -> None:
        """A verdict rests on this, so it does not depend on how the points were sent."""
        if self._fitted < self.count:
            refuse_saturated(self.intensity, self._settings)
            self._adopt(self._classifier.believe(self.positions_deg, self.intensity))
            self._fitted = self.count

    def _adopt(self, belief: Belief) -> None:
        self.belief = belief
        self._history[self.count] = [self.count, belief.strangeness, *belief.probabilities]

    def progress(self, latest: int = LIVE_POINTS) -> dict[str, Any]:
        """The findings for a live view, with only the latest positions."""
        levels, probabilities = self._settings.levels_percent, self.belief.probabilities
        likeliest = levels[probabilities.argmax()]
        return {
            "vacancy_percent": int(likeliest) if likeliest.is_integer() else likeliest,
            "probabilities": {
                f"{a:g}": p for a, p in zip(levels, probabilities.round(8).tolist(), strict=True)
            },
            "unfamiliar_probability": round(self.belief.strangeness, 8),
            "points": self.count,
            "positions_deg": self._positions_deg[-latest:],
        }

    def findings(self) -> dict[str, Any]:
        scan_s = self._settings.motion.route_s(self.positions_deg) if self._scan_s is None else self._scan_s
        return self.progress(MAX_POINTS) | {"scan_s": round(scan_s, 3)}

    def evidence(self) -> dict[str, Any]:
        history = np.array(list(self._history.values()), np.float32)
        rows = np.unique(np.linspace(0, len(history) - 1, MAX_DRAWN_STEPS).round().astype(int))
        return {
            "intensity": self.intensity[:MAX_DRAWN_POINTS].astype(np.float32),
            "history": history[rows],  # a row a step: points, strangeness, the probability of each level
        }
