"""The one fit: Gauss-Newton with a Gaussian prior, a cap on each step and a line search."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from scipy.linalg import lapack

from fabinspect.arrays import Array

RETREATS = (1, 0.3, 0.1, 0.03, 0.01)  # the shares of a step that the line search tries
TRUSTED = 0.1  # slopes are reused while each step promises less than this share of the one before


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


def fit(
    model: Forward,
    signal: Array,
    weight: Array | float,
    start: Array,
    prior: Prior,
    steps: int,
    tolerance: float,
) -> Fit:
    """Descend until a step promises less than `tolerance`. That last step is taken on trust.

    `weight` is one over the noise. The slopes are worked out `steps` times at most.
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
        residual, pull, cost = weigh(x, modelled)
        fresh, worth_taking = x, np.inf
        while True:
            downhill = jacobian @ residual.astype(np.float32) + pull
            step = bounded_step(precision, downhill, prior.lowest - x)
            promised = step @ downhill
            if promised < tolerance:
                residual -= step.astype(np.float32) @ jacobian
                return Fit(x + step, cost - promised, residual, slopes, precision)
            if not promised < worth_taking:
                break
            step /= max(1, np.abs(step / prior.stride).max())
            for share in RETREATS if x is fresh else RETREATS[:1]:
                if (trial := weigh(x + share * step, model.signal(x + share * step)))[2] < cost:
                    x, (residual, pull, cost) = x + share * step, trial
                    worth_taking = TRUSTED * promised
                    break
            else:
                break
        if x is fresh:
            break
    return Fit(x, cost, residual, slopes, precision)


def solve(precision: Array, right: Array) -> Array:
    """As numpy's, at a third of the cost."""
    solution: Array
    _, solution, not_positive = lapack.dposv(precision, right)
    return np.linalg.lstsq(precision, right)[0] if not_positive else solution


def invert(precision: Array) -> Array:
    factor, not_positive = lapack.dpotrf(precision)
    if not_positive:
        return np.linalg.pinv(precision, hermitian=True)
    upper = lapack.dpotri(factor, overwrite_c=True)[0]
    inverse: Array = upper + upper.T
    np.fill_diagonal(inverse, upper.diagonal())
    return inverse


def bounded_step(precision: Array, downhill: Array, least: Array) -> Array:
    """The Newton step, with each parameter that would pass its bound stopped there."""
    step = solve(precision, downhill)
    if np.count_nonzero(stopped := step < least):
        step = np.where(stopped, least, 0)
        if (free := ~stopped).any():
            step[free] = solve(precision[np.ix_(free, free)], (downhill - precision @ step)[free])
        return np.maximum(step, least)
    return step
