"""The centre and spread of a process, from the variation between its lots."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from fabinspect.arrays import SIGMA_PER_MAD

GROSS_SIGMAS = 5  # a lot this far from the median is an excursion, and would blind the chart
DISPERSION_Z = 2.33  # counts are taken as Poisson unless that is refuted at the 1 % level
SKEWNESS_Z = 1.96  # and lot means as symmetric, unless that is refuted at the 5 % level
ROUNDING = 1e-9  # a relative spread below this is none
NORMAL_COUNT = 15  # from this many expected on, textbook limits keep their rate of false alarms


class Point(NamedTuple):
    """A lot's mean, or its count over its exposure: the area inspected, or the number of readings."""

    value: float
    exposure: float | None = None


class Baseline(NamedTuple):
    centre: float
    sigma: float  # of a point; for counts, of one with an exposure of 1
    skewness: float = 0  # of lot means, if the baseline showed any
    freedom: float = math.inf  # the degrees of it in sigma, if that was estimated from the lots

    def sigma_of(self, point: Point) -> float:
        return self.sigma / math.sqrt(point.exposure or 1)

    def skewness_of(self, point: Point) -> float:
        """Counts are negative binomial, which is Poisson at a dispersion of 1."""
        if point.exposure is None:
            return self.skewness
        expected, dispersion = self.centre * point.exposure, self.sigma**2 / self.centre
        skewness = (2 * dispersion - 1) / math.sqrt(dispersion * expected)
        return skewness if skewness > NORMAL_COUNT**-0.5 else 0


def fit(points: Sequence[Point]) -> Baseline | None:
    """None if the lots do not vary at all, since then nothing says how far is too far."""
    usual = _without_excursions(points)
    if points[0].exposure is not None:
        return _of_counts(usual)
    values = [point.value for point in usual]
    centre, sigma = statistics.fmean(values), statistics.stdev(values)
    if sigma <= ROUNDING * abs(centre):
        return None
    n = len(values)
    skewness = sum(((value - centre) / sigma) ** 3 for value in values) * n / ((n - 1) * (n - 2))
    return Baseline(centre, sigma, skewness if abs(skewness) > SKEWNESS_Z * math.sqrt(6 / n) else 0, n - 1)


def _of_counts(points: Sequence[Point]) -> Baseline:
    """A u chart, widened where lots differ by more than chance (Laney 2002)."""
    exposures = [point.exposure or 1 for point in points]
    counted = sum(point.value * exposure for point, exposure in zip(points, exposures, strict=True))
    rate = max(counted, 1 / 2) / sum(exposures)  # none seen is not a rate of zero
    freedom = len(points) - 1
    dispersion = sum((point.exposure or 1) * (point.value - rate) ** 2 / rate for point in points) / freedom
    by_chance = (1 - 2 / (9 * freedom) + DISPERSION_Z * math.sqrt(2 / (9 * freedom))) ** 3  # Wilson, Hilferty
    if dispersion > by_chance:
        return Baseline(rate, math.sqrt(rate * dispersion), freedom=freedom)
    return Baseline(rate, math.sqrt(rate))


def _without_excursions(points: Sequence[Point]) -> list[Point]:
    median = statistics.median(point.value for point in points)
    spread = SIGMA_PER_MAD * statistics.median(abs(point.value - median) for point in points)

    def is_usual(point: Point) -> bool:
        counting = math.sqrt(max(median * point.exposure, 1)) / point.exposure if point.exposure else 0
        return abs(point.value - median) <= GROSS_SIGMAS * (max(spread, counting) or math.inf)

    return list(filter(is_usual, points))
