"""How far to trust a fit of a few layers, whose error is mostly the model's and not the instrument's."""

import math
from typing import NamedTuple

import numpy as np

from fabinspect.arrays import Array
from fabinspect.inspectors.film.fit import Fit, Prior, invert, solver

# What even a good model misses, in rms. It is smooth, so a spectrum holds only a few independent
# values of it however many rows it has.
MODEL_ERROR = {"ellipsometry": 0.002, "reflectance": 0.001}
INDEPENDENT_ERRORS = 12
RIVAL_SIGMAS = 6


def noise_of(model_error: float, values: int) -> float:
    """The white noise that would leave a fit as unsure as the model's error does."""
    return model_error * math.sqrt(max(1, values / INDEPENDENT_ERRORS))


class Solution(NamedTuple):
    fit: Fit
    model_error: float
    noise: float  # that the fit assumed
    rms: float
    smooth_rms: float  # the part that neighbouring rows share, which white noise does not add to

    @classmethod
    def of(cls, fit: Fit, model_error: float) -> "Solution":
        residual = fit.residual
        noise = noise_of(model_error, len(residual))
        smooth = rms = math.sqrt(residual @ residual / len(residual)) * noise
        if len(residual) >= 4 * INDEPENDENT_ERRORS:
            smooth = math.sqrt(abs(residual[1:] @ residual[:-1]) / len(residual)) * noise
        return cls(fit, model_error, noise, rms, smooth)

    @property
    def is_explained(self) -> bool:
        return self.smooth_rms < self.model_error

    @property
    def rival_rms(self) -> float:
        """Another solution below this could be the truth, hidden by noise or the model's error."""
        error = max(self.smooth_rms, 1.5 * self.model_error)
        noise = max(self.rms, 2 * self.model_error)  # a few rows may fit closely by luck
        return math.sqrt(self.rms**2 + (RIVAL_SIGMAS * noise) ** 2 / len(self.fit.residual) + error**2)

    def strains_the_constants(self) -> bool:
        """Whether it stays unexplained with the held constants free to move as far as is usual."""
        if self.is_explained:
            return False
        free, slopes = len(self.fit.x), self.fit.slopes
        precision = slopes @ slopes.T + np.eye(len(slopes))
        precision[:free, :free] = self.fit.precision
        pull = slopes @ self.fit.residual.astype(np.float32)
        pull[:free] = 0
        left = INDEPENDENT_ERRORS * (self.smooth_rms / self.model_error) ** 2 - pull @ solver(precision)(pull)
        return bool(left > INDEPENDENT_ERRORS / 2)

    def uncertainty(self, prior: Prior) -> tuple[Array, Array]:
        """Each parameter's variance from the reading, and from the constants that were held."""
        free, slopes = len(self.fit.x), self.fit.slopes
        scale = max(self.smooth_rms / self.model_error, 0.5) ** 2 + (self.rms / self.noise) ** 2
        covariance = invert((self.fit.precision - prior.precision) / scale + prior.precision)
        shifts = covariance @ (slopes[:free] @ slopes[free:].T) / scale
        return np.abs(covariance.diagonal()), np.square(shifts).sum(axis=1)
