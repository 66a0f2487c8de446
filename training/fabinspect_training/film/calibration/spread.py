"""How wafers vary: a Gaussian over each layer's thickness and index, and over smaller nuisances.

Its covariance is a weighted sum of patterns, from "all layers of a material together" to "each layer
alone", and each layer follows them with a gain of its own. Weights and gains are learned by maximising
the marginal likelihood, so that a few references suffice.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import block_diag

from fabinspect.arrays import Array
from fabinspect.inspectors.film.fit import invert
from fabinspect_training.film.recipe import Process

ROUGH_DEPTHS, SMOOTH_DEPTHS = (1 / 50, 1 / 8), (1 / 20, 1 / 5)  # correlation lengths, as shares of the stack
INDEX_SHARES = {"material": 1, "depth": 0.15, "layer": 0.07}  # of the recipe's variation of a material's n
PSEUDO_REFERENCES = 0.2  # the weight of the recipe's guess, which keeps a pattern from vanishing by chance
LOG_GAINS = np.linspace(-2, 3, 126)
GAIN_DAMPING = 0.6
LABEL_ROUNDS = 8


@dataclass(frozen=True)
class Spread:
    patterns: Array  # [pattern, layer, layer]
    is_independent: Array  # [pattern]
    guess: Array  # of `weights`
    weights: Array  # a variance for each pattern in thickness, each in index, and each nuisance
    log_gains: Array
    gain_variance: Array  # what remains unknown of each log gain

    @classmethod
    def expected(cls, materials: Array, process: Process, nuisance_sigma: Array) -> Self:
        kinds, shares, patterns = zip(*_patterns(materials), strict=True)
        sigma_nm = {"material": process.material_nm, "depth": process.depth_nm, "layer": process.layer_nm}
        thickness = np.array([sigma_nm[kind] for kind in kinds]) ** 2 * shares
        index = np.array([INDEX_SHARES[kind] * process.index for kind in kinds]) ** 2 * shares
        weights = np.concatenate([thickness, index, nuisance_sigma**2])
        zeros = np.zeros(len(materials))
        return cls(np.array(patterns), np.array(kinds) == "layer", weights, weights, zeros, zeros)

    @cached_property
    def covariance(self) -> Array:
        thickness, index, nuisance = np.split(self.weights, [len(self.patterns), 2 * len(self.patterns)])
        covariance: Array = block_diag(
            np.tensordot(thickness, self.patterns, 1) * self._gain_products,
            np.tensordot(index, self.patterns, 1),
            np.diag(nuisance),
        )
        return covariance

    @cached_property
    def precision(self) -> Array:
        return invert(self.covariance)

    def learn_from_labels(self, labels_nm: Array, label_nm: float, wafers: int) -> Self:
        """A first idea of the thicknesses' spread, before any spectrum is fitted."""
        spread, layers = self, labels_nm.shape[1]
        for _ in range(LABEL_ROUNDS):
            seen = spread.covariance[:layers]
            gain = np.linalg.solve(seen[:, :layers] + label_nm**2 * np.eye(layers), seen)
            spread = spread.learn(
                (labels_nm - labels_nm.mean(0)) @ gain, spread.covariance - seen.T @ gain, wafers
            )
        return spread

    def for_new_wafers(self, wafers: int, references: int) -> Array:
        """The covariance, widened for what so few cannot show: their own mean, and the gains."""
        count = np.where(self.is_independent, np.sqrt(wafers * references), wafers).clip(2)
        wider = np.resize(np.tile((count + 1) / (count - 1), 2), len(self.weights))
        wider[2 * len(count) :] = wider.max()
        covariance = replace(self, weights=self.weights * wider).covariance.copy()
        layers = np.arange(len(self.log_gains))
        covariance[layers, layers] *= 1 + self.gain_variance
        return covariance

    def learn(self, deviations: Array, posterior: Array, wafers: int) -> Self:
        """One round, from the references' deviations[reference, parameter] and mean posterior covariance."""
        n, layers = len(deviations), len(self.log_gains)
        pulls = deviations @ self.precision
        seen = pulls.T @ pulls / n
        expected = self.precision - self.precision @ posterior @ self.precision

        def by_weight(matrix: Array) -> Array:
            thickness = np.tensordot(self.patterns, matrix[:layers, :layers] * self._gain_products)
            index = np.tensordot(self.patterns, matrix[layers : 2 * layers, layers : 2 * layers])
            nuisance = matrix.diagonal()[2 * layers :]
            traces: Array = n * self.weights * np.concatenate([thickness, index, nuisance]).clip(0)
            return traces

        # MacKay's update: each variance times the ratio of the pull seen to the pull expected.
        total = self.weights * by_weight(seen) + PSEUDO_REFERENCES * self.guess
        weights = total / (by_weight(expected) + PSEUDO_REFERENCES)

        block = np.s_[:layers, :layers]
        covariance, response = self.covariance[block], expected[block] @ self.covariance[block]
        score = (seen[block] * covariance).sum(axis=1) - response.diagonal()
        information = response.diagonal() ** 2 + expected[block].diagonal() * (covariance * response.T).sum(1)
        newton = self.log_gains + (score / information).clip(-1, 1)
        # Sites of one wafer repeat each other in part.
        log_gains, variance = _shrink(newton, 1 / (information * n**0.75 * wafers**0.25))
        log_gains = self.log_gains + GAIN_DAMPING * (log_gains - np.median(log_gains) - self.log_gains)
        return replace(self, weights=weights, log_gains=log_gains, gain_variance=variance)

    @property
    def _gain_products(self) -> Array:
        products: Array = np.exp(np.add.outer(self.log_gains, self.log_gains))
        return products


def _patterns(materials: Array) -> Iterator[tuple[str, float, Array]]:
    """Each one's kind, its share of that kind's expected variance, and its correlation between layers."""
    depth = np.arange(len(materials)) / len(materials)
    distance = np.abs(depth[:, np.newaxis] - depth)
    curves = [np.exp(-distance / length) for length in ROUGH_DEPTHS]
    curves += [np.exp(-0.5 * (distance / length) ** 2) for length in SMOOTH_DEPTHS]
    own = [(0.8, np.outer(materials == m, materials == m)) for m in np.unique(materials)]
    for share, members in [*own, (0.2, np.ones_like(distance))]:
        yield "material", share, members * 1.0
        yield "layer", share, members * np.eye(len(materials))
        for curve in curves:
            yield "depth", share / len(curves), members * curve


def _shrink(estimates: Array, variances: Array) -> tuple[Array, Array]:
    """Posterior means and variances under the distribution that the estimates themselves suggest.

    Most layers tend to be alike and a few wild, which one Gaussian would blur together.
    """
    step = LOG_GAINS[1] - LOG_GAINS[0]
    variances = (variances + step**2 / 12)[:, np.newaxis]
    likelihood = np.exp(-0.5 * (estimates[:, np.newaxis] - LOG_GAINS) ** 2 / variances) + 1e-200
    prior = np.full(len(LOG_GAINS), 1 / len(LOG_GAINS))
    for _ in range(40):
        posterior = likelihood * prior
        posterior /= posterior.sum(axis=1, keepdims=True)
        prior = posterior.sum(axis=0) + 2 / len(LOG_GAINS)
    mean = posterior @ LOG_GAINS
    return mean, posterior @ LOG_GAINS**2 - mean**2
