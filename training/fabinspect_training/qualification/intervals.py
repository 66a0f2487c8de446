"""Confidence intervals. Sites of one wafer err together, so it is whole wafers that are resampled."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import betaincinv

from fabinspect.progress import track
from fabinspect_training.qualification.trial import Trial
from fabinspect_training.trainers import Share

CONFIDENCE = 0.95
RESAMPLES = 200
MIN_WAFERS = 5  # with fewer, resampling shows nothing

Interval = tuple[float, float]


def exact_interval(share: Share, tail: float = (1 - CONFIDENCE) / 2) -> Interval:
    """Clopper and Pearson, Biometrika 26, 404 (1934)."""
    hits, misses = share.hits, share.trials - share.hits
    return (
        float(betaincinv(hits, misses + 1, tail)) if hits else 0.0,
        float(betaincinv(hits + 1, misses, 1 - tail)) if misses else 1.0,
    )


def trials_to_claim(rate: float) -> int:
    """How many trials without one event show that its rate is below this."""
    return math.ceil(math.log(1 - CONFIDENCE) / math.log(1 - rate))


def value_of(figure: object) -> float | None:
    if isinstance(figure, Share):
        return figure.hits / figure.trials if figure.trials else None
    return figure if isinstance(figure, int | float) else None


def intervals(trial: Trial, figures: Mapping[str, Any]) -> dict[str, Interval]:
    """A rate's spans the exact one and the resampled one, which alone says nothing of a rate of 0."""
    found = _resampled(trial) if len(trial.wafers) >= MIN_WAFERS else {}
    for name, figure in figures.items():
        if isinstance(figure, Share) and figure.trials:
            exact = exact_interval(figure)
            lows, highs = zip(exact, found.get(name, exact), strict=True)
            found[name] = min(lows), max(highs)
    return {name: found[name] for name in figures if name in found}


def _resampled(trial: Trial) -> dict[str, Interval]:
    rng, wafers = np.random.default_rng(0), trial.wafers
    values = defaultdict(list)
    for _ in track(range(RESAMPLES), "Resampling wafers"):
        cases = [
            trial.cases[i] for wafer in rng.integers(len(wafers), size=len(wafers)) for i in wafers[wafer]
        ]
        for name, figure in trial.figures(cases).items():
            if not isinstance(figure, int) and (value := value_of(figure)) is not None:  # a count is exact
                values[name].append(value)
    tails = [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2]
    return {
        name: tuple(np.quantile(draws, tails).tolist()) for name, draws in values.items() if np.ptp(draws)
    }
