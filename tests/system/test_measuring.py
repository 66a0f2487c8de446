"""A film measurement through Mosquitto and back."""

import json
import subprocess

import msgpack
import pytest

from fabinspect.offline import Model
from tests.system.rig import Bystander, eventually, fabinspect

SMALLEST = {
    "id": "m-1",
    "lot": "0012",
    "wafer": "07",
    "angle_deg": 65,
    "wavelength_nm": [400, 401],
    "psi_deg": [30.1, 30.2],
    "delta_deg": [120.0, 119.6],
}


def test_a_real_export_gives_the_same_answer_offline_and_over_mqtt(new_agent, bystander, data):
    file = data / "film/measured/ots_sio2_1mm_02262007.dat"
    agent = new_agent({"se-01": "oxide-on-si"}).start()

    sent = fabinspect("send", agent.config, "se-01", file, "--json", "--lot", "1E5", "--site", "1.5,-2")
    result = json.loads(sent.stdout)

    assert sent.returncode == 1
    assert result["findings"]["thickness_nm"][0] == pytest.approx(287.305, abs=2.5)  # its author's fit
    assert (result["verdict"], result["lot"], result["site"]) == ("fail", "1E5", {"x_mm": 1.5, "y_mm": -2})
    offline = json.loads(fabinspect("inspect", "oxide-on-si", file, "--json").stdout)
    assert result["findings"] == offline["findings"] == Model("oxide-on-si").inspect(file).findings
    assert bystander.wait("alarm", "se-01")["alarm_id"]
    assert agent.metric("fabinspect_measurements_total", tool="se-01", verdict="fail") == 1
    assert agent.metric("fabinspect_latency_seconds_count", stage="inspect") == 1
    assert agent.metric("fabinspect_model_info", model="oxide-on-si") == 1


def test_mosquitto_pub_gets_a_result_and_its_lot_stays_text(new_agent, broker, bystander):
    new_agent({"se-01": "oxide-on-si"}).start()
    topic = "fabinspect/v1/tools/se-01/measurement"
    address = ["-h", "127.0.0.1", "-p", str(broker.port)]

    subprocess.run(
        ["mosquitto_pub", *address, "-q", "1", "-t", topic, "-m", json.dumps(SMALLEST)], check=True
    )

    result = bystander.wait("result", id="m-1")
    assert (result["tool"], result["lot"], result["wafer"]) == ("se-01", "0012", "07")
    assert result["verdict"] != "pass"
    for number, lot in enumerate(["<b>7</b>", "=1+2", "../x", "NA"]):
        odd = bystander.ask("se-01", SMALLEST | {"id": f"../{number}", "lot": lot})
        assert (odd["lot"], odd["verdict"]) == (lot, result["verdict"])


def test_bad_messages_are_refused_with_their_cause_and_the_next_is_answered(new_agent, bystander):
    agent = new_agent({"se-01": "oxide-on-si"}).start()
    changes = {
        "NaN": {"psi_deg": [30.1, float("nan")]},
        "psi_deg": {"psi_deg": [30.1]},
        "angle": {"angle_deg": 95},
        "zero": {"psi_deg": [0, 0], "delta_deg": [0, 0]},
        "did you mean psi_deg": {"psi": [1, 2]},
        "too large": {"wavelength_nm": [400.123456789] * 2_500_000},
        "site.y_mm": {"site": {"x_mm": 1}},
        "timezone": {"measured_at": "2027-01-02T10:00:00"},
        "se-02": {"tool": "se-02"},
    }
    for cause, change in changes.items():
        result = bystander.ask("se-01", SMALLEST | {"id": cause} | change)
        assert (result["verdict"], result["lot"]) == ("invalid", "0012")
        assert cause in result["reason"]

    bystander.send("se-01", '{"id": "cut", "psi_deg": [30.1, ')
    assert "not valid JSON" in bystander.wait("result", id="cut")["reason"]
    for nameless in [b"hello", b"[" * 100_000, b"", b'{"lot": "A"}']:
        bystander.send("se-01", nameless)
    bystander.send("se-01", msgpack.packb(SMALLEST), "measurement/msgpack")

    assert bystander.wait("result", id="m-1")["verdict"] != "invalid"
    assert agent.metric("fabinspect_unreadable_messages_total") == 4
    assert "no readable id" in agent.log
    bystander.wait("alarm", count=len(changes) + 1)


def test_a_repeat_gets_the_stored_result_and_other_data_is_refused(new_agent, bystander, toy):
    agent = new_agent({"t": toy}).start()
    message = {"id": "a", "lot": "L", "value": 500}
    first = bystander.ask("t", message)

    assert bystander.ask("t", message) == first
    assert bystander.ask("t", {"value": 500.0, "lot": "L", "id": "a"}) == first
    agent.stop()
    agent.start()
    assert bystander.ask("t", message) == first
    assert len(bystander.heard("alarm")) == 1
    for other in [{"value": 1}, {"lot": "M"}]:
        assert bystander.ask("t", message | other)["verdict"] == "invalid"
    assert bystander.ask("t", message) == first


def test_a_tool_stuck_on_one_id_alarms_for_each_new_measurement(new_agent, bystander, toy):
    agent = new_agent({"t": toy}).start()
    for value in (1, 2):
        bystander.ask("t", {"id": "a", "value": value})
    first = bystander.wait("alarm")["alarm_id"]
    agent.http.post("/api/alarms/clear", json={"alarm_ids": [first], "who": "shift B", "why": "seen"})

    for value, lot in [(2, None), (500, "B"), (None, "end")]:
        bystander.ask("t", {"id": "a" if value else lot, "value": value} | ({"lot": lot} if lot else {}))

    bystander.wait("alarm", lot="end")
    assert [alarm["lot"] for alarm in bystander.heard("alarm", event="raised")] == [None, "B", "end"]


def test_send_says_when_nobody_answers_and_when_a_file_is_missing(new_agent, toy, tmp_path):
    new_agent({"t": toy}).start()
    elsewhere = new_agent({"t": toy, "other": toy})
    (tmp_path / "ones").write_text("1 1")

    unowned = fabinspect("send", elsewhere.config, "other", tmp_path / "ones", "--timeout", 1)
    files = [tmp_path / name for name in ("gone", "x" * 300, "ones")]
    missing = fabinspect("send", elsewhere.config, "t", *files, "--json")

    assert (unowned.returncode, unowned.stdout) == (2, "")
    assert "nobody answered for the tool other" in unowned.stderr
    gone, unnamable, ones = map(json.loads, missing.stdout.splitlines())
    assert (missing.returncode, gone["verdict"], ones["verdict"]) == (2, "invalid", "pass")
    assert "No such file" in gone["reason"]
    assert "name too long" in unnamable["reason"]


def test_the_status_is_retained_and_follows_a_stop_and_a_crash(new_agent, broker, bystander, toy):
    agent = new_agent({"t": toy}, settings='[log]\nformat = "json"').start()
    assert bystander.wait("status", online=True)["model"]["name"] == "toy"

    assert agent.stop() == 0
    bystander.wait("status", online=False)
    agent.start().kill()
    bystander.wait("status", online=False, count=2)

    latecomer = Bystander(broker.port)
    assert latecomer.wait("status")["online"] is False
    latecomer.close()
    assert all(json.loads(line)["level"] == "info" for line in agent.log.splitlines())


def test_it_is_ready_only_with_a_broker_and_subscribes_again_after_a_restart(new_agent, broker, toy):
    broker.stop()
    agent = new_agent({"t": toy}).start(wait=False)
    eventually(lambda: "cannot reach the broker" in agent.log)
    assert (agent.http.get("/healthz").status_code, agent.http.get("/readyz").status_code) == (200, 503)

    for measurement in ["first", "after a restart with no persistence"]:
        broker.start()
        eventually(agent.is_ready)
        bystander = Bystander(broker.port)
        assert bystander.ask("t", {"id": measurement, "value": 1})["verdict"] == "pass"
        bystander.close()
        broker.stop()
        eventually(lambda: not agent.is_ready())
