"""Fitting hypotheses to a scan, and their probabilities by Laplace's approximation.

Under a hypothesis the log of the mean intensity is `log_mean + loadings @ factors`. The factors are
standard normal, and stand for all that differs between samples of one level: rods, gain, tilt.
"""

from typing import NamedTuple

import numpy as np

from fabinspect.inspectors.ars.adaptive.speckle import DetectorNoise, NoiseChoice, Points
from fabinspect.inspectors.ars.tool.hemisphere import Array

NOISE_ROUNDS = 2
NEWTON_STEPS = 3
LOG_RANGE = 25  # keeps the exponential finite on absurd readings


class Patterns(NamedTuple):
    log_mean: Array  # (hypothesis, point)
    loadings: Array  # (hypothesis, point, factor)

    def mean(self, factors: Array) -> Array:
        log_mean = self.log_mean + (self.loadings @ factors[..., None])[..., 0]
        return np.asarray(np.exp(np.clip(log_mean, -LOG_RANGE, LOG_RANGE)))


class Posterior(NamedTuple):
    log_probability: Array  # (hypothesis)
    factors: Array  # (hypothesis, factor)
    precision: Array  # (hypothesis, factor, factor)
    noise: DetectorNoise  # under the likeliest hypothesis


def infer(patterns: Patterns, prior: Array, points: Points, contrast: float) -> Posterior:
    choice = NoiseChoice(points, contrast)
    factors = np.zeros(patterns.loadings.shape[::2])
    log_joint = choice.log_joint(patterns.mean(factors))
    for _ in range(NOISE_ROUNDS):
        noise = choice.candidates.take(log_joint.argmax(axis=1))
        factors, precision = refine(patterns, points, noise, factors, NEWTON_STEPS)
        log_joint = choice.log_joint(patterns.mean(factors))
    occam = -((factors**2).sum(axis=1) + np.linalg.slogdet(precision)[1]) / 2
    log_posterior = np.log(prior) + np.logaddexp.reduce(log_joint, axis=1) + occam
    noise = choice.candidates.take(log_joint[log_posterior.argmax()].argmax())
    return Posterior(log_posterior - np.logaddexp.reduce(log_posterior), factors, precision, noise)


def refine(
    patterns: Patterns, points: Points, noise: DetectorNoise, factors: Array, steps: int
) -> tuple[Array, Array]:
    """Newton's steps towards the likeliest factors, which it returns with their precision."""
    transposed = patterns.loadings.transpose(0, 2, 1)
    for _ in range(steps):
        mean = patterns.mean(factors)
        sensitivity = points.weight * mean / noise.variance(mean)
        # Halfway between the expected and the observed curvature, so that a bad start cannot overshoot.
        curvature = sensitivity * (mean + abs(points.intensity)) / 2
        precision = (transposed * curvature[:, None]) @ patterns.loadings + np.eye(factors.shape[1])
        gradient = transposed @ (sensitivity * (points.intensity - mean))[..., None] - factors[..., None]
        factors = factors + np.linalg.solve(precision, gradient)[..., 0]
    return factors, precision
