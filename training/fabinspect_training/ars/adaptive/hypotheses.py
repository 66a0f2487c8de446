"""The gate: beside each level as training saw it, the same level on samples that training never saw.

Too little light makes a bad sample look good, and so may other rods. With these as rivals, a scan goes on
until it has ruled them out.
"""

from typing import NamedTuple

import numpy as np

from fabinspect.inspectors.ars.hemisphere import Array
from fabinspect.inspectors.ars.settings import Detector
from fabinspect_training.ars.adaptive.basis import TERMS, basis, pole_peak, smooth_covariance
from fabinspect_training.ars.adaptive.population import Population

FACTORS = 12
RESOLVED_SPECKLES = 2000  # a factor that this many would not show is the speckle of the training scans
DIMMED = np.log(0.35) * np.eye(TERMS)[0]
PEAKED = 2 * pole_peak(width_deg=14)  # order over many rods throws light forward


class Variety(NamedTuple):
    prior: float
    shift: Array  # of the log pattern
    spread: float  # in multiples of the variation seen in training
    change: Array  # the covariance of any other change


UNFAMILIAR = {
    "a dim laser": Variety(0.1, DIMMED, 1, smooth_covariance(shape_spread=0.05, gain_spread=0.2)),
    "clusters": Variety(0.01, PEAKED, 1, smooth_covariance(0.15, 0.1) + np.outer(PEAKED, PEAKED) / 25),
    "other rods": Variety(0.05, np.zeros(TERMS), 4, smooth_covariance(shape_spread=0.3, gain_spread=0.5)),
}


def hypotheses(population: Population, detector: Detector, usable_deg: Array) -> tuple[Array, Array, Array]:
    """Means (hypothesis, term), factors (hypothesis, term, factor) and the prior (variety, level)."""
    drift = smooth_covariance(shape_spread=0, gain_spread=detector.gain_drift_percent / 100)
    familiar = 1 - sum(variety.prior for variety in UNFAMILIAR.values())
    varieties = [Variety(familiar, np.zeros(TERMS), 1, drift), *UNFAMILIAR.values()]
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
    levels = len(population.means)
    prior = np.outer([variety.prior for variety in varieties], np.full(levels, 1 / levels))
    return np.concatenate(means), np.concatenate(factors), prior
