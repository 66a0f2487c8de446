"""What the training scans show of the instrument: where its readings are of use, and its speckle's size."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import binary_dilation, median_filter, uniform_filter

from fabinspect.arrays import Array
from fabinspect.errors import InputError
from fabinspect.inspectors.ars.tool.hemisphere import POLE_DEG, SIZE, Reach, pixel, pixel_centres
from fabinspect_training.ars.learning.examples import Example

NEIGHBOURHOOD_DEG = (31, 5)  # in beta and alpha, over which a scan vouches for the pattern
MIN_SCANS_NEARBY = 5
MIN_IMAGES = 10  # to find glints and measure speckle
GLINT_RATIO = 3
DEFAULT_SPECKLE_DEG = 1.4  # of the paper's beam: 405 nm on a waist of 10 um
SPECKLE_THETA_DEG = np.arange(15, 35)  # where an arc holds many speckles, and alpha cuts straight across them
SPECKLE_LAGS = np.arange(1, 7)


def usable_pixels(examples: Sequence[Example], reach: Reach) -> Array:
    """Within reach, seen in training, and free of diffraction orders and shadows, which are not smooth."""
    scans_nearby = np.zeros((SIZE, SIZE))
    for example in examples:
        visited = np.full((SIZE, SIZE), float(example.is_image))
        if not example.is_image:
            visited[pixel(example.positions_deg)] = 1
            visited = uniform_filter(visited, NEIGHBOURHOOD_DEG) * np.prod(NEIGHBOURHOOD_DEG) > 1 / 2
        scans_nearby += visited
    usable = reach.allows(pixel_centres()) & (scans_nearby >= MIN_SCANS_NEARBY)
    if (mean := _mean_image(examples)) is not None:
        glint = mean > GLINT_RATIO * median_filter(abs(mean), 11)
        usable &= (mean != 0) & ~binary_dilation(glint & usable, iterations=3)
    if not usable.any():
        raise InputError(f"no angle within the recipe's limits was read in {MIN_SCANS_NEARBY} or more scans")
    return np.asarray(usable)


def speckle_size_deg(examples: Sequence[Example], usable: Array) -> float:
    """The correlation length of the intensity, as an angle at the pole."""
    mean, columns = _mean_image(examples), POLE_DEG - 1 - SPECKLE_THETA_DEG
    if mean is None or usable[:, columns].mean() < 1 / 2:
        return DEFAULT_SPECKLE_DEG
    seen = usable[:, columns]
    level = uniform_filter(np.where(seen, abs(mean[:, columns]), np.median(mean[:, columns])), (9, 1))
    ratio = np.array([example.image[:, columns] for example in examples if example.is_image]) / level * seen
    ripple = (ratio - ratio.sum(axis=1, keepdims=True) / np.maximum(seen.sum(axis=0), 1)) * seen
    overlap = sum(np.mean(ripple[..., lag:] * ripple[..., :-lag]) for lag in SPECKLE_LAGS)
    length_deg = 1 + 2 * max(overlap, 0) / max(np.mean(ripple**2), 1e-12)
    return float(length_deg * np.cos(np.radians(SPECKLE_THETA_DEG.mean())))


def _mean_image(examples: Sequence[Example]) -> Array | None:
    images = [example.image for example in examples if example.is_image]
    return np.asarray(sum(images)) / len(images) if len(images) >= MIN_IMAGES else None
