"""Whether a scan's speckle is as lively as in training.

An offset, a soft saturation or a picture's gamma flattens a bad sample's pattern into that of a good one.
But each also flattens the speckle, which no sample does and which noise only widens.
"""

import numpy as np
from scipy.special import gammainc, gammaincc

from fabinspect.arrays import Array
from fabinspect.inspectors.ars.adaptive.speckle import SIGMAS, DetectorNoise, Likelihood, Points

BY_CHANCE = 3e-3  # at most, that a sound scan shows one of the signs
SPECKLED_CONTRAST = 0.25  # below it the speckle is averaged out, and shows nothing
FLATTENED = 1 / 3  # of the contrast


def flattening(points: Points, mean: Array, contrast: float, usual_floor: float) -> str | None:
    """The first sign of it, in plain words. `usual_floor` is the background that training had too."""
    if contrast < SPECKLED_CONTRAST or not len(mean):
        return None
    shape = 1 / min(contrast, 1)  # of the gamma law; a contrast over 1 comes from noise
    lowest, highest = np.maximum([points.intensity.min() - usual_floor, points.intensity.max()], 0)
    if np.prod(gammaincc(shape, shape * lowest / mean) ** points.weight) < BY_CHANCE:
        return "the scan has no dark speckles: look for stray light, or subtract the detector's dark level"
    if np.prod(gammainc(shape, shape * highest / mean) ** points.weight) < BY_CHANCE:
        return "the scan has no bright speckles: look for a saturating detector"
    laws = DetectorNoise(SIGMAS[:1], np.array([[1], [FLATTENED]]) / shape)
    ((log_lively, log_flat),) = Likelihood(points, laws).log(mean[None])
    if log_lively - log_flat < np.log(BY_CHANCE):
        return "the scan's speckle is too flat: look for a wider aperture, or a picture's gamma or smoothing"
    return None
