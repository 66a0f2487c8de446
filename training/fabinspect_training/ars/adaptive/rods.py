"""What other rods would do to the patterns of training.

A change of height moves the fringes of the rod layer, which can make a bad sample repeat the pattern of a
good one. No smooth prior foresees that, so the simulator's physics is fitted to the patterns and asked.
"""

from functools import partial

import numpy as np
from scipy.optimize import least_squares
from scipy.special import j1

from fabinspect.arrays import Array
from fabinspect.inspectors.ars.simulator.nanograss import Nanograss
from fabinspect.inspectors.ars.simulator.scatter import Layer
from fabinspect.inspectors.ars.tool.hemisphere import polar
from fabinspect_training.ars.adaptive.basis import TERMS, basis

# What is fitted: height, radius, fill, jitter, and the relative spreads of height and radius.
LOWEST, HIGHEST = np.array([(0.3, 3.5), (0.03, 0.3), (0.02, 0.4), (0.01, 0.3), (0.03, 0.2), (0, 0.25)]).T
STARTS = np.array(
    [(height, 0.11, fill, 0.08, 0.1, 0.08) for height in np.arange(0.5, 3.1, 0.2) for fill in (0.08, 0.16)]
)
TRIAL_STEPS, FINAL_STEPS = 6, 20
K = 2 * np.pi  # lengths are in wavelengths
THETA = np.radians(np.arange(0, 90, 3) + 0.5)
SLICES = (np.arange(48) + 0.5) / 32  # in mean heights
SAMPLES = np.array([-1.22, 0, 1.22])  # three that have a unit variance
FITTED_POINTS = 300
RIDGE = 1e-2


class FittedRods:
    """The rods that best explain each level's pattern. The recipe gives only materials and variation."""

    def __init__(
        self, means: Array, levels_percent: list[float], grass: Nanograss, usable_deg: Array
    ) -> None:
        self._grass, self._standing = grass, np.maximum(1 - np.array(levels_percent) / 100, 0.01)
        positions_deg = np.random.default_rng(0).choice(usable_deg, FITTED_POINTS)
        self._terms, (theta, self._phi) = basis(positions_deg), polar(positions_deg).T
        self._onto_points = np.array([np.interp(theta, THETA, row) for row in np.eye(len(THETA))])
        seen = means @ self._terms.T

        def misfit(rods: Array) -> Array:
            error = self._log_patterns(rods) - seen
            return np.asarray(error - error.mean()).ravel()  # the gain is free

        fit = partial(least_squares, misfit, bounds=(LOWEST, HIGHEST), x_scale=STARTS.mean(axis=0))
        # Heights a fringe apart look alike, so each start has a minimum of its own.
        best = min((fit(start, max_nfev=TRIAL_STEPS) for start in STARTS), key=lambda trial: trial.cost)
        self.rods: Array = fit(best.x, max_nfev=FINAL_STEPS).x

    def change(self, height: float = 1, radius: float = 1, density: float = 1) -> Array:
        """(level, term): what the log pattern gains when the rods are scaled by these ratios."""
        other = self.rods * [height, radius, density * radius**2, 1, 1, 1]
        change = self._log_patterns(other) - self._log_patterns(self.rods) + np.log(density * radius**4)
        normal = self._terms.T @ self._terms + RIDGE * np.eye(TERMS)
        return np.linalg.solve(normal, (change @ self._terms).T).T

    def _log_patterns(self, rods: Array) -> Array:
        """(level, point): the simulator's scatter, averaged over speckle, without its diffraction orders."""
        height, radius, fill, jitter, height_spread, radius_spread = rods
        heights = height * (1 + SAMPLES * self._grass.variation.height_percent / 100)[:, None, None, None]
        standing, sin_theta = self._standing[:, None], np.sin(THETA)
        layer = Layer.filled(self._grass, fill * standing[..., None], heights, K)
        z = heights * SLICES
        share = np.exp(-(((SLICES + SLICES[0] - 1) / height_spread) ** 2) / 2)
        share /= share.sum()
        incoming = layer.field(np.zeros(1), z, p=False) * layer.polarisability(self._grass) * heights
        in_step = standing * np.exp(-((K * jitter * sin_theta) ** 2)) / (1 + 4 * radius_spread**2)
        disc = j1(K * radius * sin_theta) / (radius * sin_theta)

        def diffuse(*, p: bool) -> Array:
            form_factor = np.cumsum(layer.field(sin_theta[:, None], z, p=p) * incoming, axis=-1)
            power = abs(form_factor) ** 2 @ share - in_step * abs(form_factor @ share) ** 2
            return np.asarray(standing * disc**2 * power @ self._onto_points)

        both = diffuse(p=False) * np.sin(self._phi) ** 2 + diffuse(p=True) * np.cos(self._phi) ** 2
        return np.asarray(np.log(both).mean(axis=0))
