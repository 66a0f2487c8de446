"""The state folder: who may open it, copying it, and keeping it small."""

import asyncio
import contextlib
import json
import signal
import sqlite3
import time

import msgpack

from fabinspect.store import rescoring, search
from fabinspect.store.database import PAGE_BYTES, connect
from fabinspect.store.search import Filter
from tests.system.havoc import query
from tests.system.rig import Bystander, eventually, fabinspect
from tests.toy.reading import Toy

BALLAST = bytes(400_000)  # large enough to be stored as a file


def test_a_state_folder_that_is_held_or_newer_is_refused(new_agent, bystander, toy):
    agent = new_agent({"t": toy}).start()
    rival = new_agent({"other": toy}, settings=f'state_dir = "{agent.state_dir}"')

    held = fabinspect("run", rival.config)
    assert bystander.ask("t", {"id": "a", "value": 1})["verdict"] == "pass"
    agent.stop()
    with contextlib.closing(sqlite3.connect(agent.state_dir / "journal.sqlite")) as db:
        db.execute("PRAGMA user_version = 999")
    newer = fabinspect("run", rival.config)

    assert held.returncode == newer.returncode == 2
    assert "another agent holds" in held.stderr
    assert "version 999" in newer.stderr
    assert query(agent.state_dir, "SELECT id FROM results") == [("a",)]


async def test_a_backup_taken_under_load_serves_as_the_state(new_agent, broker, bystander, toy, tmp_path):
    agent = new_agent({"t": toy}).start()
    failed = bystander.ask("t", {"id": "failed", "value": 500})
    part = {"id": "scan", "part": 0, "value": 5, "ballast": BALLAST}
    bystander.send("t", msgpack.packb(part), "measurement/msgpack")
    bystander.wait("progress", id="scan")

    async with broker.client("t") as client:
        backup = asyncio.create_task(
            asyncio.to_thread(fabinspect, "backup", agent.config, "--out", tmp_path / "b")
        )
        while not backup.done():
            await client.measure(Toy(value=1))
    assert backup.result().returncode == 0
    agent.stop()
    new_agent({"t": toy}, settings=f'state_dir = "{tmp_path / "b"}"').start()

    assert query(tmp_path / "b", "PRAGMA integrity_check") == [("ok",)]
    assert bystander.ask("t", {"id": "failed", "value": 500}) == failed
    ended = bystander.ask("t", {"id": "scan", "part": 1, "value": 6, "last": True})
    assert ended["findings"] == {"total": 11, "ballast": len(BALLAST)}
    assert len({alarm["alarm_id"] for alarm in bystander.heard("alarm")}) == 1


def test_retention_drops_by_size_and_age_and_spares_an_open_alarm(new_agent, bystander, toy):
    def with_raw_input():
        return {name for (name,) in query(agent.state_dir, "SELECT id FROM parts WHERE file IS NOT NULL")}

    def send(name, value):
        bystander.send(
            "t", msgpack.packb({"id": name, "value": value, "ballast": BALLAST}), "measurement/msgpack"
        )

    agent = new_agent({"t": toy}, settings="[retention]\nraw_gb = 0.0013").start()
    for name, value in [("failed", 500), ("a", 1), ("b", 1), ("c", 1), ("d", 1)]:
        send(name, value)
    bystander.wait("result", id="d")
    eventually(lambda: with_raw_input() == {"failed", "c", "d"})
    eventually(lambda: len(list((agent.state_dir / "raw").iterdir())) == 3)
    send("a", 1)
    assert bystander.wait("result", id="a", count=2) == bystander.wait("result", id="a")

    agent.stop()
    agent.config.write_text(agent.config.read_text().replace("raw_gb = 0.0013", "results_days = 1e-6"))
    time.sleep(0.1)
    agent.start()
    eventually(lambda: query(agent.state_dir, "SELECT id FROM results") == [("failed",)])
    assert with_raw_input() == {"failed"}


def test_a_record_that_a_chore_cannot_use_does_not_stop_the_scoring(new_agent, bystander, toy):
    agent = new_agent({"t": toy}).start()
    bystander.ask("t", {"id": "bad", "value": 500})
    with contextlib.closing(connect(agent.state_dir, writable=True)) as db:
        db.execute("UPDATE alarms SET shelved_until = 0, body = 'damaged'")

    eventually(lambda: "cannot chart lots and end shelvings" in agent.log or agent.process.poll())

    assert bystander.ask("t", {"id": "good", "value": 1})["verdict"] == "pass"


def test_a_result_too_large_for_the_broker_comes_abridged_and_is_stored_whole(new_agent, start_broker, toy):
    broker = start_broker("allow_anonymous true\nmax_packet_size 2000000")
    agent = new_agent({"t": toy}, broker.url).start()
    message = {"id": "long", "value": 500, "mishap": "ramble"}

    with contextlib.closing(Bystander(broker.port)) as bystander:
        result = bystander.ask("t", message)
        assert bystander.ask("t", message) == result
        assert bystander.ask("t", {"id": "next", "value": 1})["verdict"] == "pass"

    [(body,)] = query(agent.state_dir, "SELECT body FROM results WHERE id = 'long'")
    whole = json.loads(body)["findings"]["defects"]
    assert (result["verdict"], result["abridged"]) == ("fail", {"findings.defects": len(whole)})
    assert result["findings"]["defects"] == whole[:50_000]
    assert "lost the broker" not in agent.log


def test_a_lower_packet_limit_is_named_and_setting_it_frees_the_tool(new_agent, start_broker, toy):
    broker = start_broker("allow_anonymous true\nmax_packet_size 500000")
    agent = new_agent({"t": toy}, broker.url).start()

    with contextlib.closing(Bystander(broker.port)) as bystander:
        bystander.send("t", {"id": "long", "mishap": "ramble"})
        eventually(lambda: "set broker.max_packet_bytes" in agent.log)
        agent.stop()
        agent.config.write_text(
            agent.config.read_text().replace("[http]", "max_packet_bytes = 500000\n[http]")
        )
        agent.start()
        assert bystander.wait("result", id="long")["abridged"] == {"findings.defects": 100_000}


def test_a_result_that_cannot_be_stored_is_invalid_and_costs_no_other(new_agent, bystander, toy):
    agent = new_agent({"t": toy}).start()
    agent.process.send_signal(signal.SIGSTOP)  # so that they share a commit
    for name, mishap in [("before", None), ("odd", "garble"), ("odd", "garble"), ("after", None)]:
        bystander.send("t", {"id": name, "lot": "L", "value": 1, "mishap": mishap})
    agent.process.send_signal(signal.SIGCONT)

    assert [bystander.wait("result", id=name)["verdict"] for name in ("before", "after")] == ["pass"] * 2
    assert "could not be stored" in bystander.wait("alarm")["reason"]
    assert {result["verdict"] for result in bystander.heard("result", id="odd")} == {"invalid"}
    assert dict(query(agent.state_dir, "SELECT verdict, n FROM verdicts")) == {"pass": 2, "invalid": 1}
    assert agent.process.poll() is None


def test_a_replay_leaves_out_what_was_refused_for_how_it_came(new_agent, bystander, toy):
    agent = new_agent({"t": toy}).start()
    bystander.ask("t", {"id": "sound", "value": 1})
    bystander.send("t", {"id": "twice", "part": 0, "value": 1})
    bystander.send("t", {"id": "beyond", "part": 1, "value": 1})
    for refused in [
        {"id": "twice", "part": 0, "value": 2},
        {"id": "beyond", "part": 0, "last": True, "value": 1},
        {"id": "stray", "tool": "u", "value": 1},
    ]:
        assert bystander.ask("t", refused)["verdict"] == "invalid"
    bystander.ask("t", {"id": "unusable", "value": "x"})  # another model's reading might take it

    with contextlib.closing(connect(agent.state_dir)) as db:
        keys, left_out = rescoring.choose(db, Filter("t"), "toy", 10)
        assert ([search.get(db, key).id for key in keys], left_out) == (["sound", "unusable"], 3)


def test_a_stop_leaves_all_in_one_file_and_damage_to_it_is_named(new_agent, bystander, toy, tmp_path):
    agent = new_agent({"t": toy}).start()
    bystander.ask("t", {"id": "a", "value": 1})
    agent.stop()
    for log in agent.state_dir.glob("journal.sqlite-*"):
        log.unlink()
    export = ["export", agent.config, "--format", "csv", "--out", tmp_path / "all.csv"]
    assert "1 measurement" in fabinspect(*export).stderr
    assert "check the locale" in fabinspect(*export, "--lot", "caf\udce9").stderr

    journal = agent.state_dir / "journal.sqlite"
    journal.write_bytes(journal.read_bytes()[:PAGE_BYTES].ljust(journal.stat().st_size, b"U"))

    for refused in (fabinspect(*export), fabinspect("run", agent.config)):
        assert (refused.returncode, len(refused.stderr.splitlines())) == (2, 1), refused.stderr
        assert "malformed" in refused.stderr
