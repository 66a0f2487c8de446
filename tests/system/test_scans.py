"""Measurements of many steps, through the service, with a kind that it has never heard of."""

import asyncio
import json

import psutil

from fabinspect.protocol.codec import Codec
from tests.system.rig import eventually
from tests.toy import toy_bundle
from tests.toy.files import arm
from tests.toy.reading import Toy


async def test_the_client_plays_long_large_and_steered_scans(new_agent, start_broker, toy):
    broker = start_broker("allow_anonymous true\nmax_packet_size 2000000")
    new_agent({"t": toy}, broker.url).start()

    for encoding in Codec:
        visited = []
        async with broker.client("t", encoding=encoding) as client:
            long, large, steered = await asyncio.gather(
                client.play(Toy(value=1) for _ in range(100)),
                client.measure(Toy(ballast=bytes(range(256)) * 20_000)),
                client.play(arm(visited)),
            )

        assert (long.verdict, long.findings["total"]) == ("pass", 100)
        assert large.findings["ballast"] == 5_120_000
        assert (steered.findings["total"], visited) == (60, [10, 20, 30])


def test_parts_count_once_in_any_order_and_a_sure_failure_alarms_at_once(new_agent, bystander, toy):
    new_agent({"t": toy}).start()

    for part in [1, 0, 1]:
        bystander.send("t", {"id": "s", "part": part, "value": 60})
    alarm = bystander.wait("alarm")
    assert not bystander.heard("result")
    result = bystander.ask("t", {"id": "s", "part": 2, "last": True})

    assert (result["verdict"], result["findings"]["total"]) == ("fail", 120)
    assert bystander.wait("alarm", count=2)["alarm_id"] == alarm["alarm_id"]


def test_silence_is_never_a_pass(new_agent, bystander, toy):
    agent = new_agent({"t": {"model": toy, "stall_seconds": 1.5, "silent_seconds": 2.5}}).start()

    bystander.send("t", {"id": "gap", "part": 0, "value": 1, "sequence": 1})
    bystander.send("t", {"id": "gap", "part": 2, "value": 1, "last": True})
    bystander.send("t", {"id": "arm", "part": 0, "sequence": 5})
    bystander.send("t", {"id": "late", "value": 1, "sequence": 2})

    gap = bystander.wait("result", id="gap")
    assert gap["verdict"] == bystander.wait("result", id="arm")["verdict"] == "incomplete"
    assert "part 1 did not come" in gap["reason"]
    assert bystander.wait("command", id="arm", stop=True)
    assert "measurements 3 to 4" in bystander.wait("alarm", cause="gap")["reason"]
    bystander.wait("alarm", cause="silent")
    assert agent.metric("fabinspect_tool_online") == 0


def test_a_steered_scan_resumes_on_its_own_bundle_and_no_old_command_goes_out(new_agent, bystander, toy):
    agent = new_agent({"t": toy}).start()
    for part, data in enumerate([{}, {"value": 10}]):
        bystander.send("t", {"id": "s", "part": part, **data})
        bystander.wait("progress", stored=part + 1)
    agent.kill()
    toy_bundle(toy, limit=5)
    agent.start()

    bystander.send("t", {"id": "s", "part": 1, "value": 10})  # as a tool does when a command is lost
    bystander.wait("command", step=2, count=2)
    bystander.send("t", {"id": "s", "part": 2, "value": 20})
    result = bystander.ask("t", {"id": "s", "part": 3, "value": 30})

    assert (result["verdict"], result["findings"]["total"]) == ("pass", 60)
    assert bystander.ask("t", {"id": "new", "value": 60})["verdict"] == "fail"
    commands = [message for message in bystander.messages if message.topic.endswith("command")]
    steps = [json.loads(command.payload)["step"] for command in commands]
    assert steps == sorted(steps)
    assert not any(command.qos or command.retain for command in commands)


def test_long_work_reports_progress_survives_a_crash_and_delays_nobody(new_agent, bystander, toy, toy_job):
    agent = new_agent({"job": toy_job, "t": toy}).start()
    bystander.send("job", {"id": "j", "value": 7, "work_steps": 300})
    eventually(lambda: any(report["progress"] for report in bystander.heard("progress")))
    assert bystander.ask("t", {"id": "quick", "value": 1})["verdict"] == "pass"
    assert not bystander.heard("result", "job")

    workers = psutil.Process(agent.process.pid).children(recursive=True)
    agent.kill()
    agent.start()

    assert bystander.wait("result", id="j")["findings"]["total"] == 7
    assert not [worker for worker in workers if worker.is_running() and worker.status() != "zombie"]
    hurried = bystander.ask("job", {"id": "h", "work_steps": 100_000, "max_seconds": 0.1})
    assert hurried["verdict"] == "incomplete"


def test_a_mishap_costs_one_measurement_and_not_the_agent(new_agent, bystander, toy, toy_job):
    new_agent({"job": toy_job, "t": toy}).start()

    for tool, mishap, cause in [
        ("t", "raise", "ZeroDivisionError"),
        ("job", "die", "died"),
        ("job", "hoard", "memory_gb"),
    ]:
        result = bystander.ask(tool, {"id": mishap, "mishap": mishap})
        assert result["verdict"] != "pass"
        assert cause in result["reason"]

    for tool in ["t", "job"]:
        assert bystander.ask(tool, {"id": "next", "value": 1})["verdict"] == "pass"


def test_a_message_that_kills_the_agent_is_set_aside_with_an_alarm(new_agent, bystander, toy):
    agent = new_agent({"t": toy}).start()
    bystander.send("t", {"id": "poison", "lot": "L", "mishap": "die"})
    bystander.send("t", {"id": "next", "value": 1})

    for _ in range(3):
        assert agent.process.wait(120) < 0
        agent.start(wait=False)

    assert "set aside" in bystander.wait("result", id="poison", verdict="invalid")["reason"]
    assert bystander.wait("alarm")["lot"] == "L"
    assert bystander.wait("result", id="next")["verdict"] == "pass"


def test_closing_a_scan_that_has_passed_is_no_alarm(new_agent, bystander, toy):
    new_agent({"t": toy}).start()
    for part, data in enumerate([{}, {"value": 10}, {"value": 20}, {"value": 30}]):
        bystander.send("t", {"id": "s", "part": part, **data})
    passed = bystander.wait("result", verdict="pass")

    assert bystander.ask("t", {"id": "s", "part": 4, "last": True}) == passed
    assert not bystander.heard("alarm")
    assert bystander.ask("t", {"id": "s", "part": 4, "value": 500})["verdict"] == "invalid"


def test_a_reading_that_was_never_inspected_prevents_a_pass(new_agent, bystander, toy):
    new_agent({"t": toy}).start()
    for scan, early in [("unseen", {"value": 500}), ("closed", {"last": True})]:
        bystander.send("t", {"id": scan, "part": 1, **early})
        bystander.send("t", {"id": scan, "part": 0, "value": 1, "last": True})

    assert "part 1 lies beyond" in str(bystander.wait("result", id="unseen")["reason"])
    assert bystander.wait("result", id="closed")["verdict"] == "pass"


def test_a_repeat_under_a_new_number_leaves_no_gap(new_agent, bystander, toy):
    new_agent({"t": {"model": toy, "stall_seconds": 0.2}}).start()
    for name, number in [("a", 1), ("b", 2), ("a", 3), ("c", 4), ("a", 1), ("b", 2), ("d", 6)]:
        bystander.send("t", {"id": name, "value": 1, "sequence": number})

    assert bystander.wait("alarm", cause="gap")["reason"].startswith("measurement 5 of")


def test_a_measure_that_is_no_number_never_passes_and_breaks_no_page(new_agent, bystander, toy):
    agent = new_agent({"t": toy}).start()
    for scan, value in [("low", -1.7e308), ("high", 1.7e308)]:
        for part in range(2):
            bystander.send("t", {"id": scan, "lot": "L\0", "part": part, "value": value, "last": part == 1})

    assert [bystander.wait("result", id=scan)["verdict"] for scan in ("low", "high")] == ["invalid", "fail"]
    for page in ["/metrics", "/api/tools", "/api/results/1", "/api/results/2", "/api/export/csv?lot=L%00"]:
        assert agent.http.get(page).status_code == 200
