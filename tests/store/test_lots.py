import numpy as np
import pytest

from fabinspect.store import holds, lots
from tests.service.supervision.line import Line, result


@pytest.mark.parametrize("size", [1, 7, 60])
def test_a_wafers_tally_is_the_same_however_its_results_share_commits(tmp_path, size):
    line, values = Line(tmp_path), np.random.default_rng(0).normal(1e6, 1, 60)
    made = [result(value=value, lot="L", wafer=str(at // 10 % 2)) for at, value in enumerate(values)]
    for start in range(0, len(made), size):
        line.add(*made[start : start + size])

    [visit] = lots.visits(line.db, "L")
    tally, first = lots.tallies(line.db, visit.key)["thickness_nm"]["0"], values.reshape(3, 2, 10)[:, 0]
    assert lots.verdicts(line.db, visit.key) == {"0": {"pass": 30}, "1": {"pass": 30}}
    assert (tally.n, tally.least, tally.greatest) == (30, first.min(), first.max())
    assert (tally.mean - 1e6, tally.sd) == pytest.approx((first.mean() - 1e6, first.std(ddof=1)))


def test_in_a_backlog_the_wafer_that_reaches_the_count_places_the_hold(tmp_path):
    line = Line(tmp_path, "holds = { wafers = 2 }")
    line.add(*[result("fail", lot="L", wafer=wafer, reason=f"wafer {wafer}") for wafer in "123"])
    assert [hold.reason for hold in holds.standing(line.db)] == ["wafer 2"]
