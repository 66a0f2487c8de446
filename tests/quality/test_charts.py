import csv
import math
import statistics

import numpy as np
import pytest

from fabinspect.quality.charts.baseline import Baseline, Point, fit
from fabinspect.quality.charts.rules import judge
from fabinspect.quality.charts.settings import ChartSettings
from fabinspect.quality.tallies import Tally, capability
from tests.quality import nist, run_lengths

THREE_SIGMA = ChartSettings(rules=["shewhart"], shewhart_sigmas=3, widen_for_baseline=False)


def flagged(points, baseline, settings):
    return [number for number, lot in enumerate(judge(points, baseline, settings), 1) if lot.signals]


def test_nists_ewma_example(data):
    rows = list(csv.DictReader((data / "quality/spc/ewma_example.csv").read_text().splitlines()))
    settings = ChartSettings(rules=["ewma"], ewma_weight=0.3, ewma_sigmas=3)

    judged = list(judge([Point(float(row["x"])) for row in rows], Baseline(50, 2.0539), settings))

    assert [lot.ewma for lot in judged] == pytest.approx([float(row["ewma"]) for row in rows], abs=0.006)
    assert (judged[-1].ewma_low, judged[-1].ewma_high) == pytest.approx((47.4115, 52.5884), abs=2e-4)
    assert not any(lot.signals for lot in judged)


def test_nists_count_example_flags_wafer_24_and_not_the_one_on_the_limit(data):
    points = [Point(float(count), 1) for _, count in nist.rows(data, "MONITOR-6_3_3_1.DAT")]

    baseline = fit(points)

    assert (baseline.centre, *next(judge(points, baseline, THREE_SIGMA))[:2]) == pytest.approx((16, 4, 28))
    assert flagged(points, baseline, THREE_SIGMA) == [24]


@pytest.mark.parametrize("settings", [THREE_SIGMA, ChartSettings()])
def test_at_most_one_of_nists_thirty_good_lots_is_flagged(data, settings):
    points = [Point(np.mean(list(wafers.values()))) for wafers in nist.line_widths(data).values()]

    assert len(flagged(points, fit(points), settings)) <= 1


def test_limits_from_nists_first_twenty_lots_see_that_the_last_lie_higher(data):
    points = [Point(np.mean(list(wafers.values()))) for wafers in nist.line_widths(data).values()]

    assert flagged(points[20:], fit(points[:20]), ChartSettings()) == [7, 8, 9, 10]


def test_the_default_rules_rarely_alarm_falsely_and_catch_one_sigma_in_about_ten_lots():
    rng = np.random.default_rng(0)
    quiet = [run_lengths.normal(rng) for _ in range(2000)]
    shifted = [run_lengths.normal(rng, shift=1) for _ in range(2000)]

    assert statistics.mean(quiet) >= 350
    assert statistics.mean(shifted) == pytest.approx(10, abs=0.5)


def test_limits_from_the_default_baseline_alarm_as_seldom_as_true_ones():
    """In a mean, a few charts with loose limits would outweigh the many with tight ones."""
    rng, lots = np.random.default_rng(0), ChartSettings().baseline_lots
    quiet, shifted = ([run_lengths.normal(rng, shift, lots) for _ in range(600)] for shift in (0, 1))

    assert statistics.median(quiet) >= 350 * math.log(2)  # the median of runs whose mean is 350
    assert statistics.median(shifted) <= 11


def test_the_western_electric_rules_have_their_published_run_length():
    """91.75 points (Champ and Woodall 1987)."""
    rng, settings = np.random.default_rng(0), ChartSettings(rules=["western_electric"])
    lengths = [
        run_lengths.run_length([(run_lengths.stream(rng.standard_normal), Baseline(0, 1))], settings)
        for _ in range(1000)
    ]

    assert statistics.mean(lengths) == pytest.approx(91.75, rel=0.1)


def test_rare_defects_and_skewed_scores_seldom_alarm_too():
    rng = np.random.default_rng(0)

    assert statistics.mean(run_lengths.counts(rng, 0.5) for _ in range(100)) >= 350
    assert statistics.mean(run_lengths.skewed(rng) for _ in range(300)) >= 300


def test_charts_watched_together_share_one_charts_false_alarms():
    [alone], [of_200] = (judge([Point(0)], Baseline(0, 1), THREE_SIGMA, charts) for charts in (1, 200))

    tail = statistics.NormalDist().cdf
    assert 200 * tail(of_200.low) == pytest.approx(tail(alone.low))


@pytest.mark.parametrize("exposure", [None, 1])
def test_an_excursion_in_the_baseline_does_not_blind_the_chart(exposure):
    usual = [Point(value, exposure) for value in [3, 5, 4, 6, 2, 4]]

    assert fit([*usual, Point(12_263, exposure)]) == fit(usual)


def test_lots_that_do_not_vary_give_no_limits_but_clean_wafers_do():
    assert fit([Point(0.1 + 0.2), *[Point(0.3)] * 29]) is None

    clean = fit([Point(0, 1)] * 30)
    assert [flagged([Point(count, 1)], clean, ChartSettings()) for count in (1, 4)] == [[], [1]]


def test_counts_that_differ_from_lot_to_lot_get_wider_limits():
    counts = np.random.default_rng(0).negative_binomial(10, 1 / 11, 200)  # a mean of 100, a variance of 1100

    assert fit([Point(float(count), 1) for count in counts]).sigma == pytest.approx(1100**0.5, rel=0.15)


def test_capability_is_that_of_nists_example():
    """Handbook 6.1.6: limits of 8 and 20, a mean of 16 and a deviation of 2."""
    tally = Tally(101, 16, 100 * 2**2, 10, 22, None, False, 8, 20)

    assert capability(tally) == pytest.approx((1.0, 0.6667), abs=1e-4)
    assert capability(tally._replace(high=None)) == (None, pytest.approx(1.3333, abs=1e-4))
    assert capability(tally._replace(low=None, high=None)) == (None, None)
