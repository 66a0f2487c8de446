"""Statistics that add up: from sites to a wafer, and from wafers to a lot."""

import math
import statistics
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from fabinspect.inspection import Verdict

# A value out of limits is still a measurement. The other verdicts are failed readings.
MEASURED = frozenset({Verdict.PASS, Verdict.FAIL})
MAX_VALUE = 1e100  # nothing measures more, and its square would overflow
CM2_PER_UM2 = 1e-8


class Tally(NamedTuple):
    """The values of one measure."""

    n: int
    mean: float
    squares: float  # the sum of squared deviations from the mean
    least: float
    greatest: float
    area_cm2: float | None  # inspected, if every reading told it
    is_count: bool
    low: float | None
    high: float | None

    @property
    def total(self) -> int:
        return round(self.n * self.mean)

    @property
    def sd(self) -> float | None:
        return math.sqrt(self.squares / (self.n - 1)) if self.n > 1 else None

    def describe(self) -> dict[str, Any]:
        spread = self.greatest - self.least
        common = {"n": self.n, "mean": self.mean, "min": self.least, "max": self.greatest}
        if self.is_count:
            density = self.total / self.area_cm2 if self.area_cm2 else None
            return common | {"total": self.total, "area_cm2": self.area_cm2, "per_cm2": density}
        # Film uniformity as fabs quote it: plus or minus half the range, over the mean.
        uniformity = 50 * spread / abs(self.mean) if self.n > 1 and self.mean else None
        limits = {"low": self.low, "high": self.high}
        return common | {"sd": self.sd, "range": spread, "uniformity_percent": uniformity} | limits


def pooled(tallies: Sequence[Tally]) -> Tally:
    """All their values as one (Chan, Golub and LeVeque 1983), with the limits of the last."""
    n = sum(tally.n for tally in tallies)
    first = tallies[0].mean  # about it, equal values leave no spread from rounding
    mean = first + sum(tally.n * (tally.mean - first) for tally in tallies) / n
    areas = [tally.area_cm2 for tally in tallies]
    return tallies[-1]._replace(
        n=n,
        mean=mean,
        squares=sum(tally.squares + tally.n * (tally.mean - mean) ** 2 for tally in tallies),
        least=min(tally.least for tally in tallies),
        greatest=max(tally.greatest for tally in tallies),
        area_cm2=sum(filter(None, areas)) if all(areas) else None,
    )


def lot_mean(wafers: Iterable[Tally]) -> float:
    """Each wafer counts once, however many of its sites were measured."""
    return statistics.fmean(wafer.mean for wafer in wafers)


def inspected_cm2(findings: Mapping[str, Any]) -> float | None:
    area_cm2: float = (findings.get("area_um2") or 0) * findings.get("scanned_fraction", 1) * CM2_PER_UM2
    return area_cm2 if 1 / MAX_VALUE < area_cm2 < MAX_VALUE else None


def capability(tally: Tally) -> tuple[float | None, float | None]:
    """Cp and Cpk, from the spread of single values: that between lots included."""
    if tally.is_count or not tally.sd:
        return None, None
    margins = [] if tally.low is None else [tally.mean - tally.low]
    margins += [] if tally.high is None else [tally.high - tally.mean]
    cp = sum(margins) / (6 * tally.sd) if len(margins) == 2 else None
    return cp, min(margins) / (3 * tally.sd) if margins else None
