"""Lots until the default charts alarm, by simulation: `python -m tests.quality.run_lengths`."""

import itertools

import numpy as np

from fabinspect.quality.charts.baseline import Baseline, Point, fit
from fabinspect.quality.charts.rules import judge
from fabinspect.quality.charts.settings import ChartSettings

DEFAULTS = ChartSettings()
LONGEST = 5000  # a run is cut off here, which can only understate the time between false alarms


def stream(draw, exposure=None):
    while True:
        yield from (Point(value, exposure) for value in draw(64).tolist())


def run_length(charts, settings=DEFAULTS):
    """`charts` are pairs of points and their baseline, watched together."""
    judged = zip(*(judge(*chart, settings, len(charts)) for chart in charts), strict=False)
    watched = enumerate(itertools.islice(judged, LONGEST), 1)
    return next((count for count, lot in watched if any(chart.signals for chart in lot)), LONGEST)


def normal(rng, shift=0, baseline_lots=None, charts=1):
    """Only the first chart shifts. With no `baseline_lots`, the true centre and sigma are used."""

    def chart(mean):
        history = itertools.islice(stream(rng.standard_normal), baseline_lots)
        return stream(lambda n: rng.normal(mean, 1, n)), fit(list(history)) if baseline_lots else Baseline(
            0, 1
        )

    return run_length([chart(shift), *(chart(0) for _ in range(charts - 1))])


def skewed(rng, shift=0):
    """Scores that pass 3 sigma 1.4 % of the time."""
    history = itertools.islice(stream(lambda n: rng.gamma(2, 1, n)), DEFAULTS.baseline_lots)
    return run_length([(stream(lambda n: rng.gamma(2, 1, n) + shift * 2**0.5), fit(list(history)))])


def counts(rng, mean, shift=0):
    points = stream(lambda n: rng.poisson(mean + shift * mean**0.5, n), exposure=1)
    return run_length([(points, Baseline(mean, mean**0.5))])


if __name__ == "__main__":
    rng = np.random.default_rng(2)
    cases = {
        "lot means, true limits": (10_000, normal, {}),
        "lot means, limits from 30 lots": (2000, normal, {"baseline_lots": 30}),
        "lot means, limits from 100 lots": (2000, normal, {"baseline_lots": 100}),
        "three charts on a tool, true limits": (1000, normal, {"charts": 3}),
        "skewed scores, limits from 30 lots": (1000, skewed, {}),
        "counts, 0.5 a lot": (1000, counts, {"mean": 0.5}),
        "counts, 16 a lot": (1000, counts, {"mean": 16}),
    }
    for name, (runs, simulate, options) in cases.items():
        quiet, shifted = ([simulate(rng, shift=shift, **options) for _ in range(runs)] for shift in (0, 1))
        print(
            f"{name}: false alarm after {np.mean(quiet):.0f} +- {np.std(quiet) / runs**0.5:.0f} lots "
            f"(median {np.median(quiet):.0f}); 1 sigma caught after {np.mean(shifted):.1f} "
            f"(median {np.median(shifted):.0f})"
        )
