"""Each level's mean pattern and how its samples vary, by expectation-maximisation.

A scan may be a full image or a few points: it adds what it knows, and no more.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fabinspect.arrays import Array
from fabinspect.inspectors.ars.adaptive.posterior import Factors, Patterns
from fabinspect.inspectors.ars.adaptive.speckle import (
    LOG_NOISE_PRIOR,
    DetectorNoise,
    Likelihood,
    Points,
    speckle_weights,
)
from fabinspect.inspectors.ars.tool.hemisphere import SIZE, pixel
from fabinspect.progress import track
from fabinspect_training.ars.adaptive.basis import TERMS, basis, smooth_covariance
from fabinspect_training.ars.learning.examples import Example

ROUNDS = 5
JOINT_STEPS = 20
STANDARD = Factors.standard(1, TERMS)
CELL_BETA_DEG = 20  # a cell is this long and one degree wide
PROBE_POINTS = 200  # of a scan, kept unpooled to measure its noise
FLOOR_PERCENTILE = 2
MIN_CONTRAST = 0.01  # leaves room for what the smooth terms cannot follow
ANY_PATTERN = smooth_covariance(shape_spread=2, gain_spread=5)
ANY_LEVEL = smooth_covariance(shape_spread=0.5, gain_spread=1)  # about the pattern of all levels
ANY_VARIATION = smooth_covariance(shape_spread=0.15, gain_spread=0.2)
PRIOR_SCANS = 3  # the weight of a level's prior covariance, and of the prior that all levels share


class Located(NamedTuple):
    positions_deg: Array
    points: Points


@dataclass
class Member:
    """A scan, reduced to cells, with its pattern and noise as so far estimated."""

    cells: Located
    probe: Located
    terms: Array
    noise: DetectorNoise


class Population(NamedTuple):
    means: Array  # (level, term)
    covariances: Array  # (level, term, term), which include the doubt about the means
    contrast: float
    floor: float  # the level of the darkest readings: a background, or else about zero


def enlist(example: Example, usable: Array, speckle_deg: float, mean_intensity: float) -> Member:
    kept = usable[pixel(example.positions_deg)]
    positions_deg, intensity = example.positions_deg[kept], example.intensity[kept] / mean_intensity
    weight = speckle_weights(positions_deg, speckle_deg)
    probe = np.random.default_rng(0).permutation(len(weight))[:PROBE_POINTS]
    return Member(
        _pool([Located(positions_deg, Points(intensity, weight))]),
        Located(positions_deg[probe], Points(intensity[probe], np.ones(len(probe)))),
        np.zeros(TERMS),
        DetectorNoise(np.zeros(1), np.ones(1)),
    )


def learn(levels: Sequence[Sequence[Member]]) -> Population:
    everyone = [member for members in levels for member in members]
    common, _ = _joint_pattern(everyone, np.zeros(TERMS), ANY_PATTERN)
    patterns = [_joint_pattern(members, common, ANY_LEVEL) for members in levels]
    means, doubts = map(np.array, zip(*patterns, strict=True))
    for members, mean in zip(levels, means, strict=True):
        for member in members:
            member.terms = mean.copy()
    covariances, contrast = np.array([ANY_VARIATION] * len(levels)), 1.0
    counts = np.array([len(members) for members in levels])[:, None, None]
    for _ in track(range(ROUNDS), "Learning the patterns"):
        contrast = _measure_noise(everyone, contrast)
        scatters = np.empty_like(covariances)
        for level, members in enumerate(levels):
            means[level], scatters[level] = _refit(members, means[level], covariances[level])
        shared = (scatters.sum(axis=0) + PRIOR_SCANS * ANY_VARIATION) / (len(everyone) + PRIOR_SCANS)
        covariances = (scatters + PRIOR_SCANS * shared) / (counts - 1 + PRIOR_SCANS)
    floor = np.percentile(np.concatenate([m.probe.points.intensity for m in everyone]), FLOOR_PERCENTILE)
    return Population(means, covariances * (1 + 1 / counts) + doubts, contrast, max(float(floor), 0))


def _pool(scans: Sequence[Located]) -> Located:
    positions_deg = np.concatenate([scan.positions_deg for scan in scans])
    intensity, weight = np.concatenate([scan.points for scan in scans], axis=1)
    row, column = pixel(positions_deg)
    cell = row // CELL_BETA_DEG * SIZE + column
    total = np.bincount(cell, weight)
    alpha, beta, mean = (
        np.bincount(cell, weight * values)[total > 0] / total[total > 0]
        for values in (*positions_deg.T, intensity)
    )
    return Located(np.c_[alpha, beta], Points(mean, total[total > 0]))


def _patterns(cells: Located, mean: Array, root: Array) -> Patterns:
    terms = basis(cells.positions_deg)
    return Patterns((terms @ mean)[None], (terms @ root)[None])


def _joint_pattern(
    members: Sequence[Member], prior_mean: Array, prior_covariance: Array
) -> tuple[Array, Array]:
    """The pattern of these scans taken together, and its covariance."""
    cells = _pool([member.cells for member in members])
    darkest = -cells.points.intensity.min(initial=0)  # the size of any additive noise
    noise, root = DetectorNoise(np.array([darkest]), np.ones(1)), np.sqrt(prior_covariance)
    patterns = _patterns(cells, prior_mean, root)
    fitted = STANDARD
    for _ in range(JOINT_STEPS):
        fitted = STANDARD.given(patterns, cells.points, noise, fitted.mean)
    return prior_mean + root @ fitted.mean[0], root @ np.linalg.solve(fitted.precision[0], root)


def _refit(members: Sequence[Member], mean: Array, covariance: Array) -> tuple[Array, Array]:
    """Move each member's pattern; return their new mean and their expected scatter about it."""
    root = np.linalg.cholesky(covariance)
    whiten, doubt = np.linalg.inv(root), np.zeros_like(covariance)
    for member in members:
        patterns = _patterns(member.cells, mean, root)
        start = whiten @ (member.terms - mean)
        (factors,), (precision,) = STANDARD.given(patterns, member.cells.points, member.noise, start[None])
        member.terms = mean + root @ factors
        doubt += np.linalg.inv(precision)
    fitted = np.array([member.terms for member in members])
    mean = fitted.mean(axis=0)
    return mean, (fitted - mean).T @ (fitted - mean) + root @ doubt @ root.T


def _measure_noise(members: Sequence[Member], contrast: float) -> float:
    """Give each member its likeliest noise; return the contrast of the speckle in all."""
    candidates = DetectorNoise.candidates(contrast)
    excess = information = 0.0
    for member in members:
        mean = np.exp(basis(member.probe.positions_deg) @ member.terms)
        log_joint = Likelihood(member.probe.points, candidates).log(mean[None]) + LOG_NOISE_PRIOR
        member.noise = candidates.take(log_joint.argmax(axis=1))
        weight = (mean / (member.noise.sigma**2 + contrast * mean**2)) ** 2
        excess += (weight * ((member.probe.points.intensity - mean) ** 2 - member.noise.sigma**2)).sum()
        information += (weight * mean**2).sum()
    return max(excess / information, MIN_CONTRAST)
