"""The default classifier. Each level has a familiar hypothesis, and others for what may go wrong."""

from functools import partial

import numpy as np

from fabinspect.bundle import Bundle
from fabinspect.inspectors.ars.adaptive.planner import Planner
from fabinspect.inspectors.ars.adaptive.posterior import Patterns, infer
from fabinspect.inspectors.ars.adaptive.speckle import Points, speckle_weights
from fabinspect.inspectors.ars.scan.belief import Belief
from fabinspect.inspectors.ars.settings import Settings
from fabinspect.inspectors.ars.tool.hemisphere import Array, pixel, polar

# Against 1 for a wrong level: mistaking a good sample for any other, and a bad one for an unfamiliar one.
PASS_STAKES, REVIEW_STAKES = 3, 0.3
MAX_SPECKLES = 1000  # past this a scan would resolve the model's own small errors, and look unfamiliar
MAX_FITTED_POINTS = 8000
ABSURD = 1e5  # mean intensities; a larger reading is no less familiar, and would break the arithmetic


class AdaptiveClassifier:
    def __init__(self, bundle: Bundle, settings: Settings) -> None:
        self._network = bundle.network()
        self._usable = bundle.arrays["usable"]
        self._contrast = float(bundle.arrays["contrast"])
        self._speckle_deg = float(bundle.arrays["speckle_deg"])
        self._mean_intensity = settings.mean_intensity
        self._prior = bundle.arrays["prior"]  # (variety, level); the first variety is the familiar one
        strokes_deg = bundle.arrays["strokes_deg"]
        patterns = self._patterns(strokes_deg.reshape(-1, 2))
        stakes = _stakes(len(self._prior), settings.over_limit)
        self._planner = Planner(strokes_deg, patterns, stakes, settings.motion)

    def believe(self, positions_deg: Array, intensity: Array) -> Belief:
        (used,) = self._usable[pixel(positions_deg)].nonzero()
        if len(used) > MAX_FITTED_POINTS:
            used = np.random.default_rng(0).choice(used, MAX_FITTED_POINTS, replace=False)
        weight = speckle_weights(positions_deg[used], self._speckle_deg)
        weight /= max(1, weight.sum() / MAX_SPECKLES)
        points = Points(np.clip(intensity[used] / self._mean_intensity, -ABSURD, ABSURD), weight)
        posterior = infer(self._patterns(positions_deg[used]), self._prior.ravel(), points, self._contrast)
        familiar, *unfamiliar = np.exp(posterior.log_probability).reshape(self._prior.shape)
        return Belief(
            familiar, np.sum(unfamiliar, axis=0), len(used), partial(self._planner.next_stroke, posterior)
        )

    def _patterns(self, positions_deg: Array) -> Patterns:
        outputs = self._network(polar(positions_deg).astype(np.float32))
        return Patterns(*(output.astype(np.float64) for output in outputs))


def _stakes(varieties: int, over_limit: Array) -> Array:
    """What it costs to mistake one hypothesis for another. Unfamiliar samples all end in review."""
    familiar = np.repeat(np.arange(varieties) == 0, len(over_limit))
    good = familiar & ~np.tile(over_limit, varieties)
    stakes = np.select(
        [good[:, None] != good, familiar[:, None] != familiar], [PASS_STAKES, REVIEW_STAKES], 1
    )
    return np.asarray(stakes * (familiar[:, None] | familiar) * (1 - np.eye(len(good))))
