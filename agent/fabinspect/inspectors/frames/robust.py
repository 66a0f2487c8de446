"""A noise level that a few defects cannot move."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

SIGMA_PER_MAD = 1.4826  # for a normal distribution
ENOUGH = 10_000  # samples for a median good to 1 %
TINY = 1e-9


def spread(values: NDArray[Any]) -> float:
    """The standard deviation about zero, from the median magnitude. Never zero."""
    flat = values.ravel()
    return max(SIGMA_PER_MAD * float(np.median(np.abs(flat[:: flat.size // ENOUGH | 1]))), TINY)


def clipped(values: NDArray[Any], sigmas: float = 3) -> NDArray[Any]:
    limit = sigmas * spread(values)
    return values.clip(-limit, limit)
