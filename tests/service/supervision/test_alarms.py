import json
from datetime import UTC, datetime, timedelta

import pytest

from fabinspect.errors import InputError
from fabinspect.inspection import Verdict
from fabinspect.quality.alarms import FLOOD, Concern
from fabinspect.quality.audit import Signature
from fabinspect.service.supervision import alarming, holding
from fabinspect.store import audit, holds, retention
from tests.service.supervision.line import Line, scan

BY = Signature(who="day shift", why="seen")
DAY_S = 86_400


@pytest.fixture
def line(tmp_path):
    return Line(tmp_path)


def act(line, alarm, action, *more):
    return alarming.change(line.db, alarm, getattr(alarm, action)(BY, datetime.now(UTC), *more), BY)


def release(line, lot, tool=None):
    return holding.release(line.db, lot, tool, BY, datetime.now(UTC))


@pytest.mark.parametrize("verdict", ["fail", "review", "invalid", "incomplete"])
def test_every_verdict_but_pass_alarms_and_only_a_fail_holds_its_lot(line, verdict):
    line.measure(lot="A")
    line.measure(verdict, lot="B", id="m")

    [event] = line.published("alarm")
    assert (event["event"], event["measurement"], event["verdict"]) == ("raised", "m", verdict)
    assert event["severity"] == ("high" if verdict == "fail" else "medium")
    assert [hold["lot"] for hold in line.published("hold")] == (["B"] if verdict == "fail" else [])


def test_twelve_thousand_defects_on_a_wafer_are_one_alarm_and_one_hold(line):
    for _ in range(120):
        line.add(scan([(0, 0)] * 100, verdict="fail", lot="A", wafer="01"))

    [alarm] = line.alarms()
    assert (alarm.count, len(line.published("hold"))) == (120, 1)
    assert [event["revision"] for event in line.published("alarm")] == list(range(1, 121))
    assert {event["alarm_id"] for event in line.published("alarm")} == {alarm.alarm_id}
    assert len(line.pinned()) == 100


def test_acknowledging_covers_the_same_wafer_but_not_another_wafer_lot_or_cause(line):
    line.measure("fail", lot="A", wafer="01")
    first = act(line, line.alarms()[0], "acknowledged")

    line.measure("fail", lot="A", wafer="01")
    assert line.alarms("raised") == []
    line.measure("fail", lot="B", wafer="01")
    line.measure("fail", lot="A", wafer="02")
    line.measure("fail", lot="A", wafer="01", cause="outlier")

    assert len(line.alarms("raised")) == 3
    assert [(alarm.alarm_id, alarm.count) for alarm in line.alarms("acknowledged")] == [(first.alarm_id, 2)]


def test_unnamed_wafers_alarm_one_by_one_until_they_flood_and_are_never_silenced(line):
    for _ in range(FLOOD + 5):
        line.measure("fail")
    assert [alarm.count for alarm in line.alarms()] == [6] + [1] * (FLOOD - 1)

    for alarm in line.alarms():
        act(line, alarm, "acknowledged")
    line.measure("fail")

    assert [alarm.count for alarm in line.alarms("raised")] == [7]


def test_a_worse_verdict_raises_an_acknowledged_alarm_again(line):
    line.measure("review", lot="A", wafer="01")
    act(line, line.alarms()[0], "acknowledged")

    line.measure("fail", lot="A", wafer="01")

    assert [(alarm.state, alarm.severity) for alarm in line.alarms()] == [("raised", "high")]


def test_an_alarm_raised_again_with_an_older_tool_time_can_be_acknowledged_and_closed(line):
    for measured_at in ("2027-01-02T10:00:00Z", "2001-01-01T00:00:00Z"):
        line.measure("fail", lot="A", wafer="01", measured_at=measured_at)
        [alarm] = line.alarms("raised")
        act(line, act(line, alarm, "acknowledged"), "cleared")

    assert (line.alarms(), len(line.alarms("cleared"))) == ([], 2)
    with pytest.raises(InputError, match="already cleared"):
        act(line, line.alarms("cleared")[0], "acknowledged")


def test_a_shelved_alarm_counts_on_and_comes_back_with_its_trail(line):
    line.measure("fail", lot="A", wafer="01")
    shelved = act(line, line.alarms()[0], "shelved", datetime.now(UTC) + timedelta(hours=1))
    line.measure("fail", lot="A", wafer="01")

    line.tick(3500)
    assert [alarm.count for alarm in line.alarms("shelved")] == [2]
    line.tick(3700)

    assert [(alarm.state, alarm.shelved_until) for alarm in line.alarms()] == [("raised", None)]
    assert [(entry.action, entry.who) for entry in audit.find(line.db, shelved.alarm_id)] == [
        ("unshelved", None),
        ("shelved", "day shift"),
        ("raised", None),
    ]


def test_a_concern_raised_again_counts_once_even_after_it_is_cleared(line):
    reused = Concern("t", "reused_id", "used before", "m", verdict=Verdict.INVALID)
    line.supervisor.on_concern(line.db, reused)
    line.supervisor.on_concern(line.db, reused)
    act(line, line.alarms()[0], "cleared")
    line.supervisor.on_concern(line.db, reused)

    assert [event["event"] for event in line.published("alarm")] == ["raised", "cleared"]


def test_silence_noticed_again_after_a_restart_stays_acknowledged_and_ends_by_itself(line):
    silent = Concern("t", "silent", "nothing for an hour")
    line.supervisor.on_concern(line.db, silent)
    act(line, line.alarms()[0], "acknowledged")

    line.supervisor.on_concern(line.db, silent)
    line.supervisor.on_recovery(line.db, "u", "silent")
    assert [alarm.state for alarm in line.alarms()] == ["acknowledged"]
    line.supervisor.on_recovery(line.db, "t", "silent")

    assert line.alarms() == []


def test_a_failure_in_mid_scan_holds_at_once_and_its_result_is_the_same_alarm(line):
    line.supervisor.on_concern(line.db, Concern("t", "thickness", "so far", "m", "A", None, Verdict.FAIL))
    release(line, "A")

    key = line.measure("fail", id="m", lot="A")

    assert [(alarm.count, alarm.reason) for alarm in line.alarms()] == [(1, "too thick")]
    assert (holds.standing(line.db), line.pinned()) == ([], {key})


def test_only_a_person_releases_a_lot_and_a_new_failure_holds_it_again(line):
    key = line.measure("fail", lot="A", wafer="01")
    line.measure("fail", lot="A", tool="u")
    for alarm in line.alarms():
        act(line, alarm, "cleared")
    line.measure(lot="A", wafer="01")
    line.tick(10 * 365 * DAY_S)
    assert len(holds.standing(line.db, lot="A")) == 2

    release(line, "A", "u")
    assert line.pinned() == {key}
    assert [hold.released_by for hold in release(line, "A")] == ["day shift"]
    assert line.pinned() == set()
    with pytest.raises(InputError, match="not on hold"):
        release(line, "A")

    line.measure("fail", lot="A", wafer="01")
    assert len(holds.standing(line.db)) == 1


def test_a_rule_may_wait_for_several_wafers_and_count_other_verdicts(tmp_path):
    line = Line(tmp_path, 'holds = { on = ["fail", "review"], wafers = 2 }')
    line.measure("fail", lot="A", wafer="01")
    line.measure("review", lot="A", wafer="01")
    line.measure("invalid", lot="A", wafer="02")
    assert holds.standing(line.db) == []

    line.measure("review", lot="A", wafer="03")

    assert [hold.lot for hold in holds.standing(line.db)] == ["A"]


def test_retained_state_fits_a_packet_however_much_is_left_open(line):
    for number in range(4500):
        line.measure("fail", lot=f"{number:0256}")

    state = line.supervisor.retained(line.db, "t")

    assert all(len(payload) < 2_000_000 for payload in state.values())  # Mosquitto's default limit
    assert [json.loads(payload)["count"] for payload in state.values()] == [4500, 4500]
    assert len(json.loads(state["holds"])["lots"]) > 4000


def test_age_drops_what_is_closed_and_keeps_what_is_open_with_its_result(line):
    line.measure("fail", lot="old", wafer="01")
    act(line, line.alarms()[0], "cleared")
    release(line, "old")
    kept = line.measure("review", lot="open", wafer="01")
    line.tick(DAY_S)
    later = datetime.now(UTC).timestamp() + 1000 * DAY_S

    while retention.prune(line.db, line.config.retention, later) is not None:
        pass
    line.tick(1000 * DAY_S)

    assert [alarm.lot for alarm in line.alarms("all")] == ["open"]
    assert [key for (key,) in line.db.execute("SELECT key FROM results")] == [kept]
    for table in ("holds", "audit", "visits", "verdicts"):
        assert line.db.execute(f"SELECT count(*) FROM {table}").fetchone()[0] == 0


def test_an_id_whose_result_was_dropped_alarms_anew(line):
    line.measure("review", id="m")
    act(line, line.alarms()[0], "cleared")
    line.db.execute("DELETE FROM results")

    line.measure("review", id="m")

    assert len(line.alarms("raised")) == 1
