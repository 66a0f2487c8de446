"""The modified gradient descent of appendix A, equations 16 to 18."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from fabinspect.arrays import Array

BETA_1, BETA_2, BETA_3 = 0.9, 0.999, 0.25
EPSILON = 0.03  # a gradient below this is a plateau
ALPHA = 1  # the paper gives no rate
LEAST_STEP = 1e-3  # the loss is sensitive to the third decimal


def descend(loss: Callable[[Array], float], start: Array, iterations: int, rng: Generator) -> Array:
    """The best (w1, w2) seen, within w1 > w2 >= 1."""
    w, step, u = start, np.ones(2), 0.0
    best, least = start, np.inf
    for _ in range(iterations):
        here = loss(w)
        if here < least:
            best, least = w, here
        gradient = np.array([loss(w + step * axis) - here for axis in np.eye(2)]) / step
        if (size := float(np.linalg.norm(gradient))) < EPSILON:
            step, u = BETA_3 * rng.choice([-1, 1], 2), 0.0
        else:
            m = (1 - BETA_1) * gradient
            u = max(BETA_2 * u, size)
            step = -ALPHA / (1 - BETA_1**2) * m / u
            step = np.copysign(np.maximum(abs(step), LEAST_STEP), step)
        w = w + step
        while w[1] < 1:
            w[1] += BETA_3
        while w[0] <= w[1]:
            w[0] += BETA_3
    return best
