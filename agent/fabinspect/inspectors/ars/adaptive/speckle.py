"""How readings scatter about their mean: variance = sigma^2 + contrast * mean^2.

One exponential family has exactly that variance, the generalised hyperbolic secant (Morris 1982). With
no additive noise it is the gamma law of speckle; with some, zero and negative readings are ordinary.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, loggamma

from fabinspect.arrays import Array
from fabinspect.inspectors.ars.tool.hemisphere import direction_cosines

# A scan's noise is not known beforehand, so each pair of these is weighed.
SIGMAS = 2.5 ** np.arange(-7, 2)  # additive, in mean intensities: from 56 dB to well under 0 dB
EXTRA_VARIANCES = np.array([0, 0.2])  # multiplicative, up to the paper's highest
CANDIDATES = len(SIGMAS) * len(EXTRA_VARIANCES)
LOG_NOISE_PRIOR = np.log(np.r_[1, np.full(CANDIDATES - 1, 1 / (CANDIDATES - 1))] / 2)  # half on neither


class DetectorNoise(NamedTuple):
    sigma: Array
    contrast: Array  # the square of the speckle contrast

    @classmethod
    def candidates(cls, contrast: float) -> "DetectorNoise":
        """A row for each, given the contrast in training."""
        sigma, extra = (grid.reshape(-1, 1) for grid in np.meshgrid(SIGMAS, EXTRA_VARIANCES))
        return cls(sigma, contrast + extra * (1 + contrast))

    def variance(self, mean: Array) -> Array:
        return np.asarray(self.sigma**2 + self.contrast * mean**2)

    def take(self, index: Array | np.intp) -> "DetectorNoise":
        return DetectorNoise(self.sigma[index], self.contrast[index])


class Points(NamedTuple):
    intensity: Array  # in mean intensities
    weight: Array  # how many independent speckles each is worth


class Likelihood:
    """Of some points, under each candidate for the detector's noise."""

    def __init__(self, points: Points, candidates: DetectorNoise) -> None:
        shape, scale = 1 / candidates.contrast, candidates.sigma * np.sqrt(candidates.contrast)
        x = points.intensity / scale
        constant = shape * np.log(2) - gammaln(shape) - np.log(4 * np.pi * scale)
        self._log_base = (2 * loggamma((shape + 1j * x) / 2).real + np.pi / 2 * x + constant) @ points.weight
        # The rest is most of a fit's work, and single precision is ample for it.
        self._unit = (shape * scale).astype(np.float32)[:, None]
        self._x, self._half_shape = (
            (points.weight * factor).astype(np.float32)[..., None] for factor in (x, shape / 2)
        )

    def log(self, mean: Array) -> Array:
        """From (hypothesis, point) to (hypothesis, candidate)."""
        inverse = self._unit / mean.astype(np.float32)
        log_tilt = np.arctan(inverse) @ self._x + np.log(1 + inverse**-2) @ self._half_shape
        return np.asarray(self._log_base - log_tilt[..., 0].T)


def speckle_weights(positions_deg: Array, speckle_deg: float) -> Array:
    """Points on one speckle share one vote, so a dense or repeated scan is no surer than it should be."""
    u, v = np.floor((direction_cosines(positions_deg) + 1) / np.radians(speckle_deg)).astype(np.intp).T
    cell = u * (v.max(initial=0) + 1) + v
    return np.asarray(1 / np.bincount(cell)[cell])
