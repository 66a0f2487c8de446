"""How readings scatter about their mean: variance = sigma^2 + contrast * mean^2.

One exponential family has exactly that variance, the generalised hyperbolic secant (Morris 1982). With
no additive noise it is the gamma law of speckle; with some, zero and negative readings are ordinary.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, loggamma

from fabinspect.inspectors.ars.tool.hemisphere import Array, direction_cosines

# A scan's noise is not known beforehand, so each of these is weighed.
SIGMAS = 2.5 ** np.arange(-7, 2)  # additive, in mean intensities: from 56 dB to well under 0 dB
EXTRA_VARIANCES = np.array([0, 0.2])  # multiplicative, up to the paper's highest
QUIET_PRIOR = 0.5  # that there is neither


class DetectorNoise(NamedTuple):
    sigma: Array
    contrast: Array  # the square of the speckle contrast

    def variance(self, mean: Array) -> Array:
        return np.asarray(self.sigma**2 + self.contrast * mean**2)

    def take(self, index: Array) -> "DetectorNoise":
        return DetectorNoise(self.sigma[index], self.contrast[index])


class Points(NamedTuple):
    intensity: Array  # in mean intensities
    weight: Array  # how many independent speckles each is worth


class NoiseChoice:
    """Every candidate for the detector's noise, weighed against one scan."""

    def __init__(self, points: Points, contrast: float) -> None:
        sigma, extra = (grid.reshape(-1, 1) for grid in np.meshgrid(SIGMAS, EXTRA_VARIANCES))
        self.candidates = DetectorNoise(sigma, contrast + extra * (1 + contrast))
        self._weight, self._shape = points.weight, 1 / self.candidates.contrast
        scale = sigma / np.sqrt(self._shape)
        self._x, self._unit = points.intensity / scale, self._shape * scale
        log_base = (
            2 * loggamma((self._shape + 1j * self._x) / 2).real
            + np.pi / 2 * self._x
            + self._shape * np.log(2)
            - gammaln(self._shape)
            - np.log(4 * np.pi * scale)
        )
        prior = np.full(len(sigma), (1 - QUIET_PRIOR) / (len(sigma) - 1))
        prior[0] = QUIET_PRIOR
        self._log_base = log_base @ points.weight + np.log(prior)

    def log_joint(self, mean: Array) -> Array:
        """Of the scan and each candidate: from (hypothesis, point) to (hypothesis, candidate)."""
        # This is most of a step's work, and single precision is ample for it.
        mean, x, weight, unit = (a.astype(np.float32) for a in (mean, self._x, self._weight, self._unit))
        ratio = mean[:, None] / unit
        log_tilt = (x * np.arctan(1 / ratio)) @ weight + self._shape.T / 2 * (np.log1p(ratio**2) @ weight)
        return np.asarray(self._log_base - log_tilt)


def speckle_weights(positions_deg: Array, speckle_deg: float) -> Array:
    """Points on one speckle share one vote, so a dense or repeated scan is no surer than it should be."""
    u, v = np.floor((direction_cosines(positions_deg) + 1) / np.radians(speckle_deg)).astype(np.intp).T
    cell = u * (v.max(initial=0) + 1) + v
    return np.asarray(1 / np.bincount(cell)[cell])
