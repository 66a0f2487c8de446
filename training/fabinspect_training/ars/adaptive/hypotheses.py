"""The gate: beside each level as training saw it, the same level on samples that training never saw.

Too little light makes a bad sample look good, and so may other rods. With these as rivals, a scan goes on
until it has ruled them out.
"""

from typing import NamedTuple

import numpy as np

from fabinspect.inspectors.ars.tool.hemisphere import Array
from fabinspect_training.ars.adaptive.basis import TERMS, basis, pole_peak, smooth_covariance
from fabinspect_training.ars.adaptive.population import Population
from fabinspect_training.ars.adaptive.rods import FittedRods
from fabinspect_training.ars.recipe import ArsRecipe

FACTORS = 12
RESOLVED_SPECKLES = 2000  # a factor that this many would not show is the speckle of the training scans
DIMMED = np.log(0.35) * np.eye(TERMS)[0]
PEAKED = 2 * pole_peak(width_deg=14)  # order over many rods throws light forward
SHORTER, SHORTER_SPREAD = 0.7, 0.05  # of the height in training
SHORTER_PRIOR = 0.02
# Not a frequency but a burden of proof: a pass must beat the likeliest look-alike by some 50 to 1.
LOOK_ALIKE_PRIOR = 0.4


class Variety(NamedTuple):
    """Each field is for all levels, or has a row for each."""

    prior: float | Array
    shift: Array  # of the log pattern
    spread: float  # in multiples of the variation seen in training
    change: Array  # the covariance of any other change


UNFAMILIAR = {
    "a dim laser": Variety(0.1, DIMMED, 1, smooth_covariance(shape_spread=0.05, gain_spread=0.2)),
    "clusters": Variety(0.01, PEAKED, 1, smooth_covariance(0.15, 0.1) + np.outer(PEAKED, PEAKED) / 25),
    "other rods": Variety(0.05, np.zeros(TERMS), 4, smooth_covariance(shape_spread=0.3, gain_spread=0.5)),
}


def hypotheses(
    population: Population, levels_percent: list[float], recipe: ArsRecipe, usable_deg: Array
) -> tuple[Array, Array, Array]:
    """Means (hypothesis, term), factors (hypothesis, term, factor) and the prior (variety, level)."""
    drift = smooth_covariance(shape_spread=0, gain_spread=recipe.detector.gain_drift_percent / 100)
    familiar = 1 - sum(variety.prior for variety in UNFAMILIAR.values())
    rods = FittedRods(population.means, levels_percent, recipe.simulation.surface, usable_deg)
    shorter = _shorter_rods(rods, np.array(levels_percent) > recipe.limits.max_vacancy_percent)
    varieties = [Variety(familiar, np.zeros(TERMS), 1, drift), *UNFAMILIAR.values(), shorter]
    terms = basis(usable_deg)
    overlaps = terms.T @ terms / len(terms)
    means, factors = [], []
    for variety in varieties:
        means.append(population.means + variety.shift)
        roots = np.linalg.cholesky(variety.spread**2 * population.covariances + variety.change)
        # Keep the directions that move the pattern most where the arm can go.
        variances, directions = np.linalg.eigh(roots.transpose(0, 2, 1) @ overlaps @ roots)
        matters = variances > population.contrast / RESOLVED_SPECKLES
        factors.append((roots @ (directions * matters[:, None]))[..., -FACTORS:])
    prior = np.array([np.broadcast_to(variety.prior, len(levels_percent)) for variety in varieties])
    return np.concatenate(means), np.concatenate(factors), prior / prior.sum()


def _shorter_rods(rods: FittedRods, over_limit: Array) -> Variety:
    """Shorter rods scatter less, so the first level over the limit may then look like one within it."""
    prior = np.full(len(over_limit), SHORTER_PRIOR)
    prior[over_limit.argmax()] = LOOK_ALIKE_PRIOR
    shift = rods.change(SHORTER)
    lower, higher = (rods.change(SHORTER + step) - shift for step in (-SHORTER_SPREAD, SHORTER_SPREAD))
    thicker, denser = rods.change(SHORTER, radius=1.03) - shift, rods.change(SHORTER, density=1.05) - shift
    # Their fringes lie elsewhere, so they vary in other ways than the samples of training.
    steps = np.stack([(higher - lower) / 2, (higher + lower) / 2, thicker, denser], axis=-1)
    change = steps @ steps.transpose(0, 2, 1) + smooth_covariance(shape_spread=0.05, gain_spread=0.08)
    return Variety(prior, shift, 0.5, change)
