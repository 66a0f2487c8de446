"""The one fit: Gauss-Newton with a Gaussian prior, a cap on each step and a line search."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from scipy.linalg import lapack

from fabinspect.arrays import Array

RETREATS = (1, 0.3, 0.1, 0.03, 0.01)  # the shares of a step that the line search tries
TRUSTED = 0.1


class Forward(Protocol):
    def signal(self, x: Array) -> Array: ...

    def linearise(self, x: Array) -> tuple[Array, Array]:
        """The signal[channel, row] and its slopes[parameter, channel, row]."""


@dataclass(frozen=True)
class Prior:
    mean: Array
    precision: Array
    lowest: Array  # a bound on each parameter, as a thickness has at zero
    stride: Array  # how far each may move in one step before the slopes stop being a guide

    @classmethod
    def unbounded(cls, mean: Array, precision: Array) -> "Prior":
        return cls(mean, precision, np.full(len(mean), -np.inf), np.full(len(mean), np.inf))


class Fit(NamedTuple):
    """The residual, measured minus modelled, and the slopes are flat and weighted."""

    x: Array
    cost: float  # minus twice the log of the posterior
    residual: Array
    slopes: Array  # which may also cover parameters after those of `x`, held at zero
    precision: Array  # of the posterior
    has_converged: bool


def fit(
    model: Forward,
    signal: Array,
    weight: Array | float,
    start: Array,
    prior: Prior,
    steps: int,
    tolerance: float,
    trusted: float = TRUSTED,
) -> Fit:
    """Descend until a step promises less than `tolerance`. That last step is taken on trust.

    `weight` is one over the noise. The slopes are worked out `steps` times at most, and reused while
    each step promises less than the `trusted` share of the one before.
    """

    def weigh(x: Array, modelled: Array) -> tuple[Array, Array, float]:
        residual, away = ((signal - modelled) * weight).ravel(), prior.mean - x
        pull = prior.precision @ away
        return residual, pull, residual @ residual + pull @ away

    x = start
    for _ in range(steps):
        modelled, slopes = model.linearise(x)
        slopes *= weight
        slopes = slopes.reshape(len(slopes), -1)
        jacobian = slopes[: len(x)]
        precision = jacobian @ jacobian.T + prior.precision
        solve = solver(precision)
        residual, pull, cost = weigh(x, modelled)
        fresh, worth_taking = x, np.inf
        while True:
            downhill = jacobian @ residual.astype(np.float32) + pull
            step = bounded(solve(downhill), precision, downhill, prior.lowest - x)
            promised = step @ downhill
            if promised < tolerance:
                residual -= step.astype(np.float32) @ jacobian
                return Fit(x + step, cost - promised, residual, slopes, precision, has_converged=True)
            if not promised < worth_taking:
                break
            step /= max(1, np.abs(step / prior.stride).max())
            for share in RETREATS if x is fresh else RETREATS[:1]:
                moved = x + share * step
                if (trial := weigh(moved, model.signal(moved)))[2] < cost:
                    x, (residual, pull, cost) = moved, trial
                    worth_taking = trusted * promised
                    break
            else:
                break
        if x is fresh:
            break
    return Fit(x, cost, residual, slopes, precision, has_converged=False)


def solver(precision: Array) -> Callable[[Array], Array]:
    """As numpy's `solve`, at a third of the cost, and next to none for each further right side."""
    factor, not_positive = lapack.dpotrf(precision.T, lower=True, clean=False)
    if not_positive:
        return lambda right: np.linalg.lstsq(precision, right)[0]
    return lambda right: lapack.dpotrs(factor, right, lower=True)[0]


def invert(precision: Array) -> Array:
    factor, not_positive = lapack.dpotrf(precision.T, lower=True)
    if not_positive:
        return np.linalg.pinv(precision, hermitian=True)
    lower = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
    inverse: Array = lower + lower.T
    np.fill_diagonal(inverse, lower.diagonal())
    return inverse


def bounded(step: Array, precision: Array, downhill: Array, least: Array) -> Array:
    """A Newton step, with each parameter that would pass its bound stopped there."""
    if np.count_nonzero(stopped := step < least):
        step = np.where(stopped, least, 0)
        if (free := ~stopped).any():
            step[free] = solver(precision[np.ix_(free, free)])((downhill - precision @ step)[free])
        return np.maximum(step, least)
    return step
