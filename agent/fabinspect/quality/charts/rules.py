"""Judging lots against a baseline: Shewhart, EWMA and the Western Electric rules."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from scipy.special import stdtrit

from fabinspect.quality.charts.baseline import Baseline, Point
from fabinspect.quality.charts.settings import ChartSettings

# So many of the last so many lots, beyond so many sigmas on one side (Western Electric 1956).
WESTERN_ELECTRIC = ((1, 1, 3), (2, 3, 2), (4, 5, 1), (8, 8, 0))
TIE = 1e-9  # in sigmas: a point on a limit is not beyond it


class Judgement(NamedTuple):
    low: float
    high: float
    ewma: float
    ewma_low: float
    ewma_high: float
    signals: list[str]  # the rules that the lot breaks, in words


def judge(
    points: Iterable[Point], baseline: Baseline, settings: ChartSettings, charts: int = 1
) -> Iterator[Judgement]:
    """`charts` are watched together, and share the false alarms that one alone would have."""
    weight = settings.ewma_weight
    ewma_sd = math.sqrt(weight / (2 - weight))  # once steady, in sigmas
    ewma_skew = weight**3 / (1 - (1 - weight) ** 3) / ewma_sd**3  # relative to a point's
    freedom = baseline.freedom if settings.widen_for_baseline else math.inf
    lone_width = _widened(settings.shewhart_sigmas, charts, freedom)
    ewma_width = _widened(settings.ewma_sigmas, charts, freedom)
    ewma = 0.0
    recent: deque[float] = deque(maxlen=max(window for _, window, _ in WESTERN_ELECTRIC))
    for point in points:
        sigma, skewness = baseline.sigma_of(point), baseline.skewness_of(point)
        z = (point.value - baseline.centre) / sigma
        ewma += weight * (z - ewma)
        recent.append(z)
        lone_limits = _limits(lone_width, skewness)
        ewma_limits = [ewma_sd * limit for limit in _limits(ewma_width, ewma_skew * skewness)]
        signals = []
        if "shewhart" in settings.rules and (side := _side(z, *lone_limits)):
            signals.append(f"the lot is {side} the control limit")
        if "ewma" in settings.rules and (side := _side(ewma, *ewma_limits)):
            signals.append(f"the moving average is {side} its limit")
        if "western_electric" in settings.rules:
            signals += _runs(list(recent), skewness)
        values = (baseline.centre + sigma * at for at in (*lone_limits, ewma, *ewma_limits))
        low, high, average, average_low, average_high = (
            value if point.exposure is None else max(value, 0) for value in values
        )
        yield Judgement(low, high, average, average_low, average_high, signals)


def _runs(recent: Sequence[float], skewness: float) -> Iterator[str]:
    for needed, window, sigmas in WESTERN_ELECTRIC:
        sides = [_side(z, *_limits(sigmas, skewness)) for z in recent[-window:]]
        # Skewed values lie on one side of their mean most of the time, so a run says nothing.
        if sides[-1] and sides.count(sides[-1]) >= needed and (sigmas or not skewness):
            lots = f"{needed} of {window} lots are" if window > 1 else "the lot is"
            yield f"{lots} {f'over {sigmas} sigma ' if sigmas else ''}{sides[-1]} the centre"


def _side(z: float, low: float, high: float) -> str | None:
    return "above" if z > high + TIE else "below" if z < low - TIE else None


def _limits(sigmas: float, skewness: float) -> tuple[float, float]:
    """That on the side of a long tail moves out, to be passed no more often (Cornish and Fisher 1938)."""
    shift = skewness * (sigmas**2 - 1) / 6
    return -sigmas + min(shift, 0), sigmas + max(shift, 0)


def _widened(sigmas: float, charts: int, freedom: float) -> float:
    """For several charts by Bonferroni's correction, and for an estimated sigma by Student's t."""
    return -float(stdtrit(freedom, math.erfc(sigmas / math.sqrt(2)) / 2 / charts))
