"""A noise level that a few defects cannot move."""

import numpy as np

from fabinspect.arrays import SIGMA_PER_MAD, Array

ENOUGH = 10_000  # samples for a median good to 1 %
TINY = 1e-9


def middle(values: Array) -> float:
    """The median, or the upper of two. Several times faster than np.median."""
    return float(np.partition(values, values.size // 2, axis=None)[values.size // 2])


def spread(values: Array) -> float:
    """The standard deviation about zero, from the median magnitude. Never zero."""
    flat = values.ravel()
    return max(SIGMA_PER_MAD * middle(np.abs(flat[:: flat.size // ENOUGH | 1])), TINY)


def clipped(values: Array, sigmas: float = 3) -> Array:
    limit = sigmas * spread(values)
    return values.clip(-limit, limit)
