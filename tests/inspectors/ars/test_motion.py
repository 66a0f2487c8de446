import numpy as np
import pytest

from fabinspect.inspectors.ars.tool.motion import Motion

STEPPING = Motion(speed_deg_s=60, acceleration_deg_s2=300, settle_s=0.1, read_s=0.01)
SWEEPING = STEPPING.model_copy(update={"reads_while_moving": True})


def test_a_short_hop_never_reaches_full_speed_and_the_longer_axis_sets_the_time():
    route_deg = np.array([[10, 10], [13, 11], [20, 71]])

    assert STEPPING.route_s(route_deg) == pytest.approx(0.2 + 1.2 + 2 * 0.1 + 3 * 0.01)


def test_a_sweep_stops_only_where_it_turns():
    along = np.c_[np.full(31, 20), np.arange(0, 61, 2)]

    assert SWEEPING.route_s(along) == pytest.approx(1.2 + 0.01)
    assert SWEEPING.route_s(np.r_[along, [[23, 60]]]) == pytest.approx(1.2 + 0.2 + 0.01)
    assert SWEEPING.route_s(along[:1]) == 0.01


def test_a_slow_detector_holds_a_sweep_back():
    slow = SWEEPING.model_copy(update={"read_s": 1})

    assert slow.route_s(np.c_[np.full(31, 20), np.arange(0, 61, 2)]) == pytest.approx(31)
