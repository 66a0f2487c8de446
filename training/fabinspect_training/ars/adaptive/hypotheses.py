"""The gate: beside each level as training saw it, the same level on samples that training never saw.

Too little light makes a bad sample look good, and so may other rods. With these as rivals, a scan goes on
until it has ruled them out.
"""

from typing import NamedTuple

import numpy as np

from fabinspect.arrays import Array
from fabinspect_training.ars.adaptive.basis import TERMS, basis, pole_peak, smooth_covariance
from fabinspect_training.ars.adaptive.population import Population
from fabinspect_training.ars.adaptive.rods import FittedRods

FACTORS = 10
RESOLVED_SPECKLES = 2000  # a factor that this many would not show is the speckle of the training scans
UNCHANGED = np.zeros(TERMS)
DIMMED = np.log(0.45) * np.eye(TERMS)[0]
PEAKED = 2 * pole_peak(width_deg=14)  # order over many rods throws light forward
SHORTER, SHORTER_SPREAD = 0.7, 0.05  # of the height in training


class Variety(NamedTuple):
    """Each array is for all levels, or has a row for each."""

    prior: float
    burden: float  # of proof: against a pass, its first level over the limit counts this many times
    shift: Array  # of the log pattern
    spread: float  # in multiples of the variation seen in training
    change: Array  # the covariance of any other change


class Hypotheses(NamedTuple):
    """Every level of every variety. The first variety is the familiar one."""

    means: Array  # (hypothesis, term)
    factors: Array  # (hypothesis, term, factor)
    prior: Array  # (variety, level)
    burden: Array  # (variety, level)


DIM_LASER = Variety(0.05, 3, DIMMED, 1, smooth_covariance(shape_spread=0.05, gain_spread=0.25))
CLUSTERS = Variety(0.01, 1, PEAKED, 1, smooth_covariance(0.15, 0.1) + np.outer(PEAKED, PEAKED) / 25)
ANYTHING = Variety(0.05, 1, UNCHANGED, 4, smooth_covariance(shape_spread=0.3, gain_spread=0.5))


def hypotheses(
    population: Population, rods: FittedRods, over_limit: Array, gain_drift: float, usable_deg: Array
) -> Hypotheses:
    terms = basis(usable_deg)
    rivals = [DIM_LASER, CLUSTERS, ANYTHING, _shorter_rods(rods), _featureless(population.means)]
    drift = smooth_covariance(shape_spread=0, gain_spread=gain_drift)
    varieties = [Variety(1 - sum(rival.prior for rival in rivals), 1, UNCHANGED, 1, drift), *rivals]
    covariances = np.concatenate([v.spread**2 * population.covariances + v.change for v in varieties])
    levels = len(over_limit)
    return Hypotheses(
        np.concatenate([population.means + variety.shift for variety in varieties]),
        _main_factors(covariances, terms, population.contrast),
        np.array([np.full(levels, variety.prior / levels) for variety in varieties]),
        np.array([np.where(np.arange(levels) == over_limit.argmax(), v.burden, 1) for v in varieties]),
    )


def _main_factors(covariances: Array, terms: Array, contrast: float) -> Array:
    """The directions that move a pattern most where the arm can go."""
    roots = np.linalg.cholesky(covariances)
    variances, directions = np.linalg.eigh(roots.mT @ (terms.T @ terms / len(terms)) @ roots)
    matters = variances > contrast / RESOLVED_SPECKLES
    return np.asarray(roots @ (directions * matters[:, None]))[..., -FACTORS:]


def _shorter_rods(rods: FittedRods) -> Variety:
    """Shorter rods scatter less, so the first level over the limit may then look like one within it."""
    shift = rods.change(SHORTER)
    lower, higher = (rods.change(SHORTER + step) - shift for step in (-SHORTER_SPREAD, SHORTER_SPREAD))
    thicker, denser = rods.change(SHORTER, radius=1.03) - shift, rods.change(SHORTER, density=1.05) - shift
    # Their fringes lie elsewhere, so they vary in other ways than the samples of training.
    steps = np.stack([(higher - lower) / 2, (higher + lower) / 2, thicker, denser], axis=-1)
    change = steps @ steps.mT + smooth_covariance(shape_spread=0.05, gain_spread=0.08)
    return Variety(prior=0.02, burden=20, shift=shift, spread=0.5, change=change)


def _featureless(means: Array) -> Variety:
    """A diffuser, or a picture of something else. One stroke where the pattern is darkest rules it out."""
    change = smooth_covariance(shape_spread=0.15, gain_spread=1)
    return Variety(prior=0.005, burden=200, shift=-means, spread=0, change=change)
