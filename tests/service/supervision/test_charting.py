from datetime import UTC, datetime

import numpy as np
import pytest

from fabinspect.inspection import Measure
from fabinspect.quality.audit import Signature
from fabinspect.quality.tallies import pooled
from fabinspect.service.supervision import charting
from fabinspect.store import charts, holds, lots
from tests.quality import nist
from tests.service.supervision.line import Line, scan

HOUR_S = 3600
STEADY = [100.0, 100.4, 99.7, 100.2, 99.6]
SHORT = "charts.baseline_lots = 5\n"


def run(line, values, prefix="L", **fields):
    for number, value in enumerate(values):
        line.measure(value=value, lot=f"{prefix}{number}", **fields)
        line.tick(HOUR_S)


def trace(line):
    [chart] = charts.find(line.db)
    return charting.trace(line.db, chart, line.config.tools["t"].charts, 1000)


def test_sites_roll_up_as_numpy_has_it_and_failed_readings_are_left_out(tmp_path):
    line = Line(tmp_path)
    values = np.random.default_rng(0).normal(1e6, 1e-3, (3, 20))  # which a plain sum of squares would lose
    for (wafer, _), value in np.ndenumerate(values):
        line.measure("fail" if wafer else "pass", value=value, lot="A", wafer=str(wafer))
    for verdict in ("invalid", "review", "incomplete"):
        line.measure(verdict, value=0, lot="A", wafer="0")

    wafers = lots.tallies(line.db, lots.visits(line.db, "A")[0].key)["thickness_nm"]

    for tally, expected in [(wafers["0"], values[0]), (pooled(list(wafers.values())), values)]:
        found = tally.describe()
        assert (found["n"], found["mean"]) == (expected.size, pytest.approx(expected.mean(), abs=1e-8))
        assert (found["sd"], found["range"]) == pytest.approx((expected.std(ddof=1), np.ptp(expected)), 1e-5)
        assert found["uniformity_percent"] == pytest.approx(100 * np.ptp(expected) / 2 / expected.mean())


def test_absurd_values_from_a_tool_break_no_statistic(tmp_path):
    line = Line(tmp_path, SHORT)
    for lot, values in enumerate([[1.7e308, -1.7e308, 1e200, 100], [9e99, -9e99], [1e-300]] * 4):
        for wafer, value in enumerate(values * 2):
            line.measure(value=value, lot=str(lot), wafer=str(wafer % 3))
        line.tick(HOUR_S)

    assert (len(trace(line).lots), trace(line).lots[0].point.value) == (12, 100)


def test_an_absurd_area_is_taken_as_unknown(tmp_path):
    line = Line(tmp_path, SHORT)
    for lot, area_um2 in enumerate([1e-300, 1e300, float("inf")] * 3):
        line.add(scan([(0, 0)] * lot, area_um2=area_um2, lot=str(lot)))
        line.tick(HOUR_S)

    assert [lot.point for lot in trace(line).lots] == [(count, 1) for count in range(9)]


def test_nists_lithography_gives_its_published_figures_and_no_alarm(tmp_path, data):
    line = Line(tmp_path)
    for cassette, wafers in nist.line_widths(data).items():
        for wafer, widths in wafers.items():
            for width in widths:
                line.measure(value=width, lot=cassette, wafer=wafer)
        line.tick()
    line.tick(HOUR_S)

    centre, sigma, *_ = charts.find(line.db)[0].baseline
    sites = pooled([lot.tally for lot in trace(line).lots])
    assert (centre - 3 * sigma, centre + 3 * sigma) == pytest.approx((0.909, 4.156), abs=1e-3)
    assert (sites.n, sites.mean, sites.sd) == pytest.approx((450, 2.53228, 0.69376), abs=1e-5)
    assert 15 * 29 * sigma**2 == pytest.approx(127.40293, abs=1e-4)  # the sum of squares between cassettes
    assert line.alarms() == []


def test_drift_alarms_before_a_limit_is_broken_and_is_one_alarm(tmp_path):
    line = Line(tmp_path, SHORT)
    run(line, STEADY[:4])
    assert charts.find(line.db)[0].baseline is None
    run(line, STEADY[4:], "M")
    frozen = charts.find(line.db)[0].baseline

    run(line, 100 + 0.1 * np.arange(15), "N")

    [alarm] = line.alarms()
    assert (alarm.cause, alarm.severity, alarm.lot, alarm.count > 1) == ("drift", "low", "N14", True)
    assert alarm.reason.endswith("against a baseline of 99.98: the moving average is above its limit")
    assert (charts.find(line.db)[0].baseline, holds.standing(line.db)) == (frozen, [])


def test_a_lot_is_charted_when_the_tool_moves_on_and_its_wafers_weigh_alike(tmp_path):
    line = Line(tmp_path, "charts.lots_at_once = 2")
    for lot, wafer, value in [
        ("A", "1", 100),
        ("B", "1", 1),
        ("A", "1", 102),
        ("A", "2", 105),
        ("B", "2", 1),
    ]:
        line.measure(value=value, lot=lot, wafer=wafer)
        line.tick()
    assert charts.find(line.db) == []

    line.measure(value=1, lot="C")
    line.tick()

    assert [(lot.lot, lot.point.value) for lot in trace(line).lots] == [("A", 103)]


def test_a_lot_that_comes_back_keeps_its_point_and_alarms_once(tmp_path):
    line = Line(tmp_path, SHORT + 'holds.on = ["drift"]')
    run(line, [*STEADY, 104])

    line.measure(value=106, lot="L5")
    line.tick(HOUR_S)

    assert [lot.point.value for lot in trace(line).lots] == [*STEADY, 105]
    assert [alarm.count for alarm in line.alarms()] == [1]
    assert [hold.lot for hold in holds.standing(line.db)] == ["L5"]


def test_a_new_baseline_forgets_the_old_level(tmp_path):
    line = Line(tmp_path, SHORT)
    run(line, STEADY)

    charting.restart(line.db, charts.find(line.db)[0], Signature(who="owner"), datetime.now(UTC))
    run(line, np.add(STEADY * 2, 5), "M")

    assert (charts.find(line.db)[0].centre, line.alarms()) == (pytest.approx(104.98), [])


def test_another_model_has_its_own_chart_and_only_the_named_measures_have_one(tmp_path):
    line = Line(tmp_path, 'charts.measures = ["total_nm"]')
    measures = {"total_nm": Measure(5000), "mean_SiO2_nm": Measure(25)}
    for model in ("nand", "other"):
        line.measure(lot="A", model=model, measures=measures)
    line.tick(HOUR_S)

    assert [(chart.model, chart.name) for chart in charts.find(line.db)] == [
        ("nand", "total_nm"),
        ("other", "total_nm"),
    ]


def test_defects_are_charted_by_density_so_a_larger_area_is_no_drift(tmp_path):
    line = Line(tmp_path, SHORT)
    for lot, (count, area_cm2) in enumerate(
        [(20, 1), (24, 1), (17, 1), (21, 1), (18, 1), (205, 10), (60, 1)]
    ):
        line.add(scan([(0, 0)] * count, area_um2=area_cm2 * 1e8, lot=str(lot)))
        line.tick(HOUR_S)

    assert [(alarm.lot, alarm.count) for alarm in line.alarms()] == [("6", 1)]
    assert "defects_per_cm2 is 60 in lot 6, against a baseline of 20" in line.alarms()[0].reason
