"""The default classifier. Each level has a familiar hypothesis, and others for what may go wrong."""

from functools import partial

import numpy as np

from fabinspect.arrays import Array
from fabinspect.bundle import Bundle
from fabinspect.inspectors.ars.adaptive.flattening import flattening
from fabinspect.inspectors.ars.adaptive.planner import Planner
from fabinspect.inspectors.ars.adaptive.posterior import Patterns, Posterior
from fabinspect.inspectors.ars.adaptive.speckle import Points, speckle_weights
from fabinspect.inspectors.ars.scan.belief import Belief
from fabinspect.inspectors.ars.settings import Settings
from fabinspect.inspectors.ars.tool.hemisphere import pixel, polar

# Against 1 for a wrong level: mistaking a good sample for any other, and a bad one for an unfamiliar one.
PASS_STAKES, REVIEW_STAKES = 3, 0.3
MAX_SPECKLES = 1000  # past this a scan would resolve the model's own small errors, and look unfamiliar
MAX_FITTED_POINTS = 8000
ABSURD = 1e5  # mean intensities; a larger reading is no less familiar, and would break the arithmetic
FIT_STEPS, UPDATE_STEPS = (0, 3, 3), (1,)  # runs of Newton's steps; the noise is chosen anew before each


class AdaptiveClassifier:
    def __init__(self, bundle: Bundle, settings: Settings) -> None:
        arrays = bundle.arrays
        self._network, self._mean_intensity = bundle.network(), settings.mean_intensity
        self._usable = arrays["usable"]
        self._contrast, self._floor = float(arrays["contrast"]), float(arrays["floor"])
        self._speckle_deg = float(arrays["speckle_deg"])
        self._burden = arrays["burden"]  # (variety, level); the first variety is the familiar one
        patterns = self._patterns(arrays["strokes_deg"].reshape(-1, 2))
        self._prior = Posterior.prior(arrays["prior"].ravel(), patterns.loadings.shape[-1], self._contrast)
        stakes = _stakes(self._burden, settings.over_limit)
        self._planner = Planner(arrays["strokes_deg"], patterns, stakes, settings.motion)

    def believe(self, positions_deg: Array, intensity: Array) -> Belief:
        patterns, points = self._usable_points(positions_deg, intensity)
        posterior = self._prior.given(patterns, points, FIT_STEPS)
        mean = patterns.mean(posterior.factors.mean)[posterior.probability.argmax()]
        flaw = flattening(points, mean, self._contrast, self._floor)
        return self._belief(posterior, len(mean), flaw)

    def _update(self, before: Posterior, count: int, positions_deg: Array, intensity: Array) -> Belief:
        patterns, points = self._usable_points(positions_deg, intensity)
        return self._belief(before.given(patterns, points, UPDATE_STEPS), count + len(points.weight))

    def _belief(self, posterior: Posterior, count: int, flaw: str | None = None) -> Belief:
        probability = posterior.probability.reshape(self._burden.shape)
        return Belief(
            familiar=probability[0],
            unfamiliar=probability[1:].sum(axis=0),
            points=count,
            plan=partial(self._planner.next_stroke, posterior),
            update=partial(self._update, posterior, count),
            suspicion=float(np.vdot(self._burden - 1, probability)),
            flaw=flaw,
        )

    def _usable_points(self, positions_deg: Array, intensity: Array) -> tuple[Patterns, Points]:
        (used,) = self._usable[pixel(positions_deg)].nonzero()
        if len(used) > MAX_FITTED_POINTS:
            used = np.random.default_rng(0).choice(used, MAX_FITTED_POINTS, replace=False)
        weight = speckle_weights(positions_deg[used], self._speckle_deg)
        weight /= max(1, weight.sum() / MAX_SPECKLES)
        points = Points((intensity[used] / self._mean_intensity).clip(-ABSURD, ABSURD), weight)
        return self._patterns(positions_deg[used]), points

    def _patterns(self, positions_deg: Array) -> Patterns:
        outputs = self._network(polar(positions_deg).astype(np.float32))
        return Patterns(*(output.astype(np.float64) for output in outputs))


def _stakes(burden: Array, over_limit: Array) -> Array:
    """What it costs to mistake one hypothesis for another. Unfamiliar samples all end in review."""
    variety, level = np.indices(burden.shape).reshape(2, -1)
    familiar = variety == 0
    good = familiar & ~over_limit[level]
    stakes = np.select(
        [good[:, None] != good, familiar[:, None] != familiar, level[:, None] != level],
        [PASS_STAKES * np.outer(burden, burden), REVIEW_STAKES, 1],
    )
    return np.asarray(stakes * (familiar[:, None] | familiar))
