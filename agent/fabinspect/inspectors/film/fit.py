"""The one fit: Gauss-Newton with a Gaussian prior, a cap on each step and a line search."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from fabinspect.inspectors.film.simd import Array

HALVINGS = 5

Misfit = Callable[[Array], tuple[Array, Array]]
"""From parameters to measured minus modelled, and the model's slopes[parameter, value], over the noise."""


@dataclass(frozen=True)
class Prior:
    mean: Array
    precision: Array
    lowest: Array  # a bound on each parameter, as a thickness has at zero
    stride: Array  # how far each may move in one step before the slopes stop being a guide


class Fit(NamedTuple):
    x: Array
    cost: float  # minus twice the log of the posterior
    residual: Array
    slopes: Array  # which may also cover parameters after those of `x`, held at zero
    precision: Array  # of the posterior


def fit(misfit: Misfit, start: Array, prior: Prior, *, steps: int, tolerance: float) -> Fit:
    """Descend until a step promises less than `tolerance`. That last step is taken on trust."""
    x, free = start, len(start)
    residual, slopes = misfit(x)
    pull = prior.precision @ (prior.mean - x)
    cost = residual @ residual + pull @ (prior.mean - x)
    for remaining in reversed(range(steps)):
        jacobian = slopes[:free]
        precision = jacobian @ jacobian.T + prior.precision
        downhill = jacobian @ residual.astype(jacobian.dtype) + pull
        step = _step(precision, downhill, prior.lowest - x)
        promised = step @ downhill
        if promised < tolerance:
            return Fit(x + step, cost - promised, residual - step.astype("f4") @ jacobian, slopes, precision)
        if not remaining:
            break
        step /= max(1, *np.abs(step / prior.stride))
        for _ in range(HALVINGS):
            trial = x + step
            trial_residual, trial_slopes = misfit(trial)
            trial_pull = prior.precision @ (prior.mean - trial)
            trial_cost = trial_residual @ trial_residual + trial_pull @ (prior.mean - trial)
            if trial_cost < cost:
                x, residual, slopes, pull, cost = trial, trial_residual, trial_slopes, trial_pull, trial_cost
                break
            step /= 3
        else:
            break
    return Fit(x, cost, residual, slopes, precision)


def solve(precision: Array, right: Array) -> Array:
    """As numpy's, at a third of the cost."""
    solution: Array
    _, solution, not_positive = lapack.dposv(precision, right)
    return np.linalg.lstsq(precision, right)[0] if not_positive else solution


def _step(precision: Array, downhill: Array, least: Array) -> Array:
    """The Newton step, with each parameter that would pass its bound stopped there."""
    step = solve(precision, downhill)
    if np.count_nonzero(stopped := step < least):
        step = np.where(stopped, least, 0)
        if (free := ~stopped).any():
            step[free] = solve(precision[np.ix_(free, free)], (downhill - precision @ step)[free])
        return np.maximum(step, least)
    return step
