"""Shadow, promotion and rollback on a running agent. The toy fails a total above its bundle's limit."""

import json
import shutil
import time
from collections import Counter

import psutil
import pytest

from fabinspect.service.rollout.shadow import ROUND_S
from tests.console.films import MODEL, film
from tests.system.rig import eventually, fabinspect
from tests.toy import toy_bundle


@pytest.fixture
def strict(tmp_path):
    return toy_bundle(tmp_path / "strict", limit=50)


def model(action, agent, *arguments):
    done = fabinspect("model", action, agent.config, "t", *arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def status(agent):
    return agent.http.get("/api/models/t").json()


def served_by(bystander):
    return bystander.ask("t", {"id": f"probe-{len(bystander.messages)}", "value": 1})["model"]["name"]


def test_send_reads_files_by_the_model_in_service(new_agent, toy, strict, tmp_path):
    agent = new_agent({"t": toy}).start()
    model("promote", agent, strict)
    shutil.rmtree(toy)
    (tmp_path / "sixty").write_text("60")

    sent = fabinspect("send", agent.config, "t", tmp_path / "sixty", "--json")

    assert (sent.returncode, sent.stderr) == (1, "")
    assert json.loads(sent.stdout)["model"]["name"] == "strict"


@pytest.mark.parametrize("actions", [["promote", "rollback"], ["shadow"]])
def test_a_restart_does_not_put_in_service_what_was_rebuilt_in_place_and_only_tried(new_agent, toy, actions):
    agent = new_agent({"t": toy}).start()
    toy_bundle(toy, limit=1000)
    for action in actions:
        model(action, agent, *[toy] * (action != "rollback"))
    chosen = status(agent)["lineup"]

    agent.stop()
    after = status(agent.start())["lineup"]

    assert (after["serving"], after["shadow"]) == (chosen["serving"], chosen["shadow"])


def test_promotions_and_rollbacks_outlast_restarts_and_are_recorded(new_agent, bystander, toy, strict):
    agent = new_agent({"t": toy}).start()
    bystander.send("t", {"id": "begun", "part": 0, "value": 30})
    bystander.wait("progress", id="begun")

    assert "served by strict" in model("promote", agent, strict, "--who", "shift B", "--why", "tighter")

    assert bystander.ask("t", {"id": "new", "value": 60})["verdict"] == "fail"
    begun = bystander.ask("t", {"id": "begun", "part": 1, "value": 30, "last": True})
    assert (begun["verdict"], begun["model"]["name"]) == ("pass", "toy")
    assert bystander.heard("status")[-1]["model"]["name"] == "strict"

    agent.kill()
    shutil.rmtree(strict)
    toy_bundle(toy, limit=1000)  # as an upgrade replaces a shipped model
    agent.start()
    assert served_by(bystander) == "strict"

    model("rollback", agent)
    agent.kill()
    agent.start()
    after = bystander.ask("t", {"id": "after", "value": 200})
    assert (after["verdict"], after["model"]) == ("fail", begun["model"])
    history = json.loads(model("status", agent, "--json"))["history"]
    assert [change["action"] for change in history] == ["rollback", "keep", "promote", "configure"]
    assert (history[2]["who"], history[2]["why"]) == ("shift B", "tighter")
    assert "nothing to roll back to" in fabinspect("model", "rollback", agent.config, "t").stderr


def test_an_edit_of_the_configuration_wins_over_a_promotion(new_agent, bystander, toy, strict, tmp_path):
    agent = new_agent({"t": toy}).start()
    model("promote", agent, strict)
    agent.stop()
    edited = toy_bundle(tmp_path / "edited", limit=70)
    agent.config.write_text(agent.config.read_text().replace(f'"{toy}"', f'"{edited}"'))
    agent.start()

    assert served_by(bystander) == "edited"
    assert "the configuration" in model("status", agent)
    model("rollback", agent)
    assert served_by(bystander) == "strict"


def test_a_bad_bundle_is_refused_while_the_old_one_serves(new_agent, bystander, toy, toy_job, tmp_path):
    agent = new_agent({"t": toy}).start()
    damaged, newer, hollow = (toy_bundle(tmp_path / name) for name in ("damaged", "newer", "hollow"))
    (damaged / "README.md").write_text("changed")
    for folder, change in [(newer, {"format": 99}), (hollow, {"settings": {}})]:
        manifest = folder / "manifest.json"
        manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))

    for action, bundle, cause in [
        ("promote", damaged, "does not match its hash"),
        ("promote", newer, "upgrade fabinspect"),
        ("promote", toy_job, "of the kind toy-job"),
        ("promote", tmp_path, "neither a bundle folder"),
        ("promote", hollow, "limit"),
        ("shadow", hollow, "limit"),
    ]:
        refused = fabinspect("model", action, agent.config, "t", bundle)
        assert (refused.returncode, cause in refused.stderr) == (2, True), refused.stderr
    for sha256 in ["../models", "0" * 64, None]:
        order = {"action": "promote", "sha256": sha256, "who": "test"}
        assert agent.http.post("/api/models/t", json=order).status_code == 400

    assert served_by(bystander) == "toy"
    assert len(status(agent)["history"]) == 1


def test_the_shadow_is_promoted_by_its_name(new_agent, bystander, toy, strict):
    agent = new_agent({"t": toy}).start()
    model("shadow", agent, strict)
    shutil.rmtree(strict)

    model("promote", agent, "strict")

    assert served_by(bystander) == "strict"


def test_promoting_a_model_that_cannot_use_the_tools_readings_warns(new_agent, bystander):
    agent = new_agent({"t": MODEL}).start()
    assert bystander.ask("t", {"id": "m", **film(100)})["verdict"] == "pass"

    unfit, fit = (
        fabinspect("model", "promote", agent.config, "t", name) for name in ("nand-200-reflectance", MODEL)
    )

    assert (unfit.returncode, "this model takes reflectance" in unfit.stderr) == (0, True)
    assert (fit.returncode, fit.stderr) == (0, "")


def test_a_shadow_shows_where_it_disagrees_and_does_nothing_else(new_agent, bystander, toy, strict):
    agent = new_agent({"t": toy}).start()
    bystander.ask("t", {"id": "before", "value": 60})
    model("shadow", agent, strict)
    bystander.ask("t", {"id": "agreed", "value": 10})
    for part, data in enumerate([{}, {"value": 10}, {"value": 20}, {"value": 30}]):
        bystander.send("t", {"id": "steered", "part": part, **data})
    eventually(lambda: status(agent)["comparison"]["compared"] == 2)
    agent.kill()
    agent.start()
    bystander.ask("t", {"id": "later", "value": 70})
    eventually(lambda: status(agent)["comparison"]["compared"] == 3)

    comparison = status(agent)["comparison"]
    assert comparison["verdicts"] == {"pass": {"pass": 1, "fail": 2}}
    assert [each["id"] for each in comparison["disagreements"]] == ["later", "steered"]
    assert {result["verdict"] for result in bystander.heard("result")} == {"pass"}
    assert not bystander.heard("alarm")
    assert [command["step"] for command in bystander.heard("command", id="steered")] == [1, 2, 3, 4]
    assert agent.metric("fabinspect_shadow_results_total", outcome="disagree") == 1

    replayed = fabinspect("replay", agent.config, "t", strict, "--json")
    assert [json.loads(line)["id"] for line in replayed.stdout.splitlines()] == ["before", "steered", "later"]
    assert (replayed.returncode, fabinspect("replay", agent.config, "t", toy).returncode) == (1, 0)

    model("promote", agent, strict)
    assert status(agent)["lineup"]["shadow"] is None
    assert agent.metric("fabinspect_shadow_active") == 0


def test_a_stuck_shadow_holds_up_no_result_and_then_skips_ahead(new_agent, bystander, toy, strict):
    agent = new_agent({"t": toy}).start()
    model("shadow", agent, strict)
    [worker] = [
        child
        for child in psutil.Process(agent.process.pid).children()
        if child.nice() > psutil.Process().nice()
    ]
    worker.suspend()

    for number in range(500):
        bystander.send("t", {"id": f"m{number}", "value": 60})
    bystander.wait("result", id="m499")
    time.sleep(4 * ROUND_S)  # stuck for less than a round, it would rightly go on and skip less
    assert status(agent)["comparison"]["compared"] == 0
    worker.resume()

    eventually(lambda: [d for d in status(agent)["comparison"]["disagreements"] if d["id"] == "m499"])
    assert agent.metric("fabinspect_shadow_results_total", outcome="skipped") >= 299
    model("unshadow", agent)
    assert not worker.is_running()


def test_under_load_no_measurement_is_lost_or_scored_twice(new_agent, bystander, toy, strict):
    agent = new_agent({"t": toy}).start()
    model("promote", agent, strict)
    promotion = {"action": "promote", "sha256": status(agent)["lineup"]["serving"]["sha256"]}
    orders = [{"action": "rollback"}, promotion | {"action": "shadow"}, promotion] * 4

    for turn, order in enumerate(orders):
        for number in range(250):  # each lot is still on its way when the order comes
            whole, scan = (
                {"id": f"w{turn}-{number}", "value": 60},
                {"value": 30, "part": turn % 2, "last": turn % 2 == 1},
            )
            message = whole if number % 5 else scan | {"id": f"s{turn // 2}-{number}"}
            bystander.client.publish("fabinspect/v1/tools/t/measurement", json.dumps(message), qos=1)
        bystander.wait("result", id=f"w{turn}-1")
        agent.http.post("/api/models/t", json=order | {"who": "test"}).raise_for_status()
    bystander.wait("result", id="w11-249")

    results = bystander.heard("result")
    assert Counter(Counter(result["id"] for result in results).values()) == {1: 12 * 200 + 6 * 50}
    assert agent.metric("fabinspect_measurements_total") == len(results)
    assert {(result["model"]["name"], result["verdict"]) for result in results} == {
        ("toy", "pass"),
        ("strict", "fail"),
    }
