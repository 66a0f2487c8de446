"""Fitting hypotheses to a scan, and their probabilities by Laplace's approximation.

Under a hypothesis the log of the mean intensity is `log_mean + loadings @ factors`. The factors are
standard normal, and stand for all that differs between samples of one level: rods, gain, tilt.
"""

from typing import NamedTuple

import numpy as np

from fabinspect.arrays import Array
from fabinspect.inspectors.ars.adaptive.speckle import LOG_NOISE_PRIOR, DetectorNoise, Likelihood, Points

LOG_RANGE = 20  # keeps the exponential finite on absurd readings


class Patterns(NamedTuple):
    log_mean: Array  # (hypothesis, point)
    loadings: Array  # (hypothesis, point, factor)

    def mean(self, factors: Array) -> Array:
        log_mean = self.log_mean + (self.loadings @ factors[..., None])[..., 0]
        return np.asarray(np.exp(log_mean.clip(-LOG_RANGE, LOG_RANGE)))


class Factors(NamedTuple):
    """A normal law for each hypothesis."""

    mean: Array  # (hypothesis, factor)
    precision: Array  # (hypothesis, factor, factor)

    @classmethod
    def standard(cls, hypotheses: int, count: int) -> "Factors":
        return cls(np.zeros((hypotheses, count)), np.tile(np.eye(count), (hypotheses, 1, 1)))

    def given(self, patterns: Patterns, points: Points, noise: DetectorNoise, start: Array) -> "Factors":
        """One of Newton's steps from `start` towards the likeliest factors."""
        mean = patterns.mean(start)
        sensitivity = points.weight * mean / noise.variance(mean)
        # Halfway between the expected and the observed curvature, so that a bad start cannot overshoot.
        curvature = sensitivity * (mean + abs(points.intensity)) / 2
        precision = self.precision + (patterns.loadings.mT * curvature[:, None]) @ patterns.loadings
        pull = patterns.loadings.mT @ (sensitivity * (points.intensity - mean))[..., None]
        gradient = pull - self.precision @ (start - self.mean)[..., None]
        return Factors(start + np.linalg.solve(precision, gradient)[..., 0], precision)


class Posterior(NamedTuple):
    factors: Factors
    candidates: DetectorNoise
    log_peak: Array  # (hypothesis, candidate): the joint density of the scan and the likeliest factors
    probability: Array  # (hypothesis)
    noise: DetectorNoise  # the likeliest

    @classmethod
    def prior(cls, probability: Array, factor_count: int, contrast: float) -> "Posterior":
        log_prior = np.log(probability)[:, None] + LOG_NOISE_PRIOR
        factors = Factors.standard(len(probability), factor_count)
        candidates = DetectorNoise.candidates(contrast)
        return cls(factors, candidates, log_prior, probability, candidates.take(LOG_NOISE_PRIOR.argmax()))

    def given(self, patterns: Patterns, points: Points, steps: tuple[int, ...]) -> "Posterior":
        """With these points as well. The noise is chosen anew before each run of Newton's `steps`."""
        likelihood, factors = Likelihood(points, self.candidates), self.factors
        log_peak = self.log_peak
        for count in steps:
            noise = self.candidates.take(log_peak.argmax(axis=1))
            for _ in range(count):
                factors = self.factors.given(patterns, points, noise, factors.mean)
            log_peak = self.log_peak + likelihood.log(patterns.mean(factors.mean))
        moved = factors.mean - self.factors.mean
        log_peak = log_peak - np.einsum("hf,hfg,hg->h", moved, self.factors.precision, moved)[:, None] / 2
        log_evidence = log_peak - np.linalg.slogdet(factors.precision)[1][:, None] / 2
        evidence = np.exp(log_evidence - log_evidence.max())
        noise = self.candidates.take(evidence.sum(axis=0).argmax())
        return Posterior(factors, self.candidates, log_peak, evidence.sum(axis=1) / evidence.sum(), noise)
