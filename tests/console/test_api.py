"""The API and the retained state of a real agent."""

import pytest
from scipy import stats

from tests.system.rig import Bystander, eventually

BY = {"who": "day shift", "why": "known"}


def test_holds_and_alarm_states_outlast_a_crash_and_a_broker_that_forgot(new_agent, broker, bystander, toy):
    agent = new_agent({"t": toy}).start()
    for lot in "ABC":
        bystander.ask("t", {"id": lot, "lot": lot, "wafer": "1", "value": 500})
    ids = {lot: [bystander.wait("alarm", lot=lot)["alarm_id"]] for lot in "AB"}
    agent.http.post("/api/alarms/shelve", json={**BY, "alarm_ids": ids["A"], "hours": 8})
    agent.http.post("/api/alarms/acknowledge", json={**BY, "alarm_ids": ids["B"]})
    agent.http.post("/api/holds/release", json={**BY, "lot": "C"})
    agent.http.post("/api/holds/place", json={**BY, "lot": "M", "tool": "t"})
    before = [agent.http.get(f"/api/{subject}").json() for subject in ("alarms", "holds", "audit")]

    agent.kill()
    broker.stop()
    broker.start()
    agent.start()

    assert [agent.http.get(f"/api/{subject}").json() for subject in ("alarms", "holds", "audit")] == before
    latecomer = Bystander(broker.port)
    alarms, holds = latecomer.wait("open_alarms")["alarms"], latecomer.wait("holds")["holds"]
    latecomer.close()
    assert [(a["lot"], a["state"]) for a in alarms] == [
        ("C", "raised"),
        ("B", "acknowledged"),
        ("A", "shelved"),
    ]
    assert [(hold["lot"], hold["held_by"]) for hold in holds] == [
        ("M", "day shift"),
        ("B", None),
        ("A", None),
    ]
    assert agent.metric("fabinspect_open_alarms", severity="high", state="raised") == 1
    assert agent.metric("fabinspect_held_lots", tool="t") == 3


def test_the_start_of_an_id_names_an_alarm_unless_it_is_too_short(new_agent, bystander, toy):
    agent = new_agent({"t": toy}).start()
    bystander.ask("t", {"id": "m", "value": 500})
    whole = bystander.wait("alarm")["alarm_id"]

    def acknowledge(*ids):
        return agent.http.post("/api/alarms/acknowledge", json={**BY, "alarm_ids": ids})

    assert acknowledge(whole[:5]).status_code == 404
    [alarm] = acknowledge(whole[:6].upper(), whole).json()["alarms"]
    assert (alarm["alarm_id"], alarm["revision"]) == (whole, 2)


def test_a_conflicting_message_sent_again_is_one_alarm(new_agent, bystander, toy):
    agent = new_agent({"t": toy}).start()
    for value in (1, 2, 2, 2):
        bystander.ask("t", {"id": "a", "value": value})

    [alarm] = agent.http.get("/api/alarms").json()["alarms"]

    assert (alarm["cause"], alarm["count"], alarm["revision"]) == ("reused_id", 1, 1)


def test_drift_reaches_the_broker_the_api_and_prometheus(new_agent, bystander, toy):
    agent = new_agent({"t": {"model": toy, "charts.baseline_lots": 5}}).start()
    for lot, value in enumerate([50, 51, 49, 52, 48, 70, 50]):
        bystander.ask("t", {"id": str(lot), "lot": str(lot), "value": value})

    alarm = bystander.wait("alarm", cause="drift")

    chart = agent.http.get(f"/api/charts/{alarm['chart']}").json()
    assert (chart["status"], chart["centre"], chart["points"][-1]["lot"]) == ("drifting", 50, "5")
    assert agent.metric("fabinspect_chart_signal", tool="t", measure="total") == 1
    width = stats.t.isf(stats.norm.sf(3.5), df=4)
    assert agent.metric("fabinspect_chart_limit", side="high") == pytest.approx(50 + width * 2.5**0.5)
    assert (agent.metric("fabinspect_measure"), agent.metric("fabinspect_chart_value")) == (50, 70)
    assert 'lot="' not in agent.http.get("/metrics").text


def test_results_are_paged_both_ways_and_wrong_requests_name_their_fault(new_agent, bystander, toy):
    agent = new_agent({"t": toy}).start()
    for number in range(5):
        bystander.ask("t", {"id": str(number), "lot": "A", "value": 101 * (number % 2)})
    alarm_id = eventually(lambda: bystander.heard("alarm"))[0]["alarm_id"]

    def ids(**query):
        return "".join(
            result["id"] for result in agent.http.get("/api/results", params=query).json()["results"]
        )

    assert [ids(), ids(before=3), ids(after=2, limit=2), ids(verdict="fail")] == ["43210", "10", "23", "31"]
    assert [ids(tool="t", id="2"), ids(lot="A", verdict="pass"), ids(lot="A' OR '1")] == ["2", "420", ""]
    assert len(agent.http.get("/api/export/csv?lot=A").text.splitlines()) == 6
    good = {**BY, "alarm_ids": [alarm_id]}
    for status, text, path, options in [
        (400, "did you mean verdict", "results?verdit=fail", None),
        (400, "limit", "results?limit=0", None),
        (400, "key", f"results/{10**30}", None),
        (400, "give both", "results?wafer=1", None),
        (400, "state", "alarms?state=x'", None),
        (400, "no results match", "export/csv?lot=B", None),
        (400, "export them as CSV", "export/klarf?lot=A&tool=t", None),
        (404, "has 0 of these", "results/1/pictures/0", None),
        (404, "no results for wafer", "wafer?tool=t&lot=A&wafer=9", None),
        (404, "no alarm 'x'", "alarms/clear", {"json": good | {"alarm_ids": [alarm_id, "x"]}}),
        (400, "why", "alarms/clear", {"json": good | {"why": " "}}),
        (400, "hours", "alarms/shelve", {"json": good | {"hours": 1e9}}),
        (400, "not shelved", "alarms/unshelve", {"json": good}),
        (400, "not on hold", "holds/release", {"json": BY | {"lot": "B"}}),
        (400, "has no [tools.u]", "holds/place", {"json": BY | {"lot": "B", "tool": "u"}}),
        (
            400,
            "not JSON",
            "holds/release",
            {"content": "[" * 9999, "headers": {"Content-Type": "application/json"}},
        ),
        (415, "application/json", "holds/release", {"data": BY | {"lot": "A"}}),
    ]:
        answer = agent.http.request("POST" if options else "GET", f"/api/{path}", **options or {})
        assert (answer.status_code, text in answer.json()["error"]) == (status, True), answer.text
    assert agent.http.get("/api/status").json()["alarms"] == {"raised": 2}
