"""The tool's side loses nothing: the spool and `watch`, through Mosquitto."""

import json
import os
import random
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest
import tifffile

from fabinspect.client import Broker, Courier, Spool
from fabinspect.inspectors.ars.simulator.nanograss import Nanograss
from fabinspect.inspectors.ars.simulator.scatter import simulate
from fabinspect.offline import Model
from tests.system.havoc import query
from tests.system.rig import FABINSPECT, PATIENCE_S, ROOT, eventually, fabinspect
from tests.toy.reading import Toy

# Root may read any file, unless it gives that power up.
AS_A_USER = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []


@pytest.fixture
def inbox(tmp_path):
    (tmp_path / "inbox").mkdir()
    return tmp_path / "inbox"


@pytest.fixture
def start_watch(inbox):
    started = []

    def start(agent, tool, *options):
        command = [*AS_A_USER, *FABINSPECT, "watch", agent.config, tool, inbox, "--json", *options]
        started.append(subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def printed(watch):
    return json.loads(watch.stdout.readline())


def test_a_tool_goes_on_with_no_broker_and_through_its_own_restart(new_agent, broker, toy, tmp_path):
    address, results = Broker(url=broker.url), []
    broker.stop()
    with Spool(tmp_path / "spool") as spool, Courier(spool, address, "t") as courier:
        ids = [spool.put(Toy(value=value), lot="0012") for value in range(20)]
        ids.append(spool.put(Toy(value=1, ballast=bytes(700_000 * size)) for size in range(3)))
        assert not courier.wait(0.2)

    with (
        Spool(tmp_path / "spool") as spool,
        Courier(spool, address, "t", on_result=results.append) as courier,
    ):
        broker.start()
        agent = new_agent({"t": toy}).start()
        assert courier.wait(PATIENCE_S)

    assert [result.id for result in results] == ids
    assert [result.findings["total"] for result in results] == [*range(20), 3]
    assert results[0].measured_at < results[1].measured_at < results[0].scored_at
    assert agent.metric("fabinspect_measurements_total", verdict="pass") == 21


def test_a_scan_that_stalled_is_sent_anew_and_a_lost_one_is_missed(
    new_agent, broker, bystander, toy, tmp_path
):
    new_agent({"t": {"model": toy, "stall_seconds": 1}}).start()
    with Spool(tmp_path / "spool") as spool:
        spool.put([Toy(value=1), Toy(value=2)], id="scan")
        kept = set((tmp_path / "spool/waiting").iterdir())
        spool.put(Toy(value=1), id="lost")
        shutil.rmtree(*set((tmp_path / "spool/waiting").iterdir()) - kept)
        spool.put(Toy(value=1), id="next")
        bystander.send("t", {"id": "scan", "part": 0, "value": 1})  # and then the tool lost power
        assert bystander.wait("result", id="scan")["verdict"] == "incomplete"

        with Courier(spool, Broker(url=broker.url), "t", on_result=lambda result: 1 / 0) as courier:
            assert courier.wait(PATIENCE_S)

    assert bystander.wait("result", id="scan+2")["findings"]["total"] == 3
    assert "measurement 2 " in bystander.wait("alarm", cause="gap")["reason"]


async def test_a_list_plays_as_a_generator_does_and_an_empty_one_is_invalid(new_agent, broker, toy):
    new_agent({"t": toy}).start()
    async with broker.client("t") as client:
        assert (await client.play([Toy(value=1), Toy(value=2)])).findings["total"] == 3
        assert (await client.play([])).reason == "the tool gave no reading"


def test_with_no_options_a_file_in_four_parts_gives_one_result(new_agent, bystander, toy, inbox, start_watch):
    watch = start_watch(new_agent({"t": toy}).start(), "t")
    for _ in range(4):
        with (inbox / "a.txt").open("a") as file:
            file.write("30\n")
        time.sleep(0.7)

    result = printed(watch)
    watch.terminate()

    assert (result["verdict"], result["findings"]["total"]) == ("fail", 120)  # any three parts would pass
    assert watch.wait(PATIENCE_S) == 0
    assert bystander.wait("result") == result
    assert len(bystander.heard("result")) == 1


def test_a_pass_for_the_first_piece_of_a_file_is_not_the_last_word(
    new_agent, bystander, toy, inbox, start_watch
):
    watch = start_watch(new_agent({"t": toy}).start(), "t", "--settle", "0.1", "--pattern", "{lot}_{wafer}")
    (inbox / "0012_07").write_text("60\n")
    piece = printed(watch)
    with (inbox / "0012_07").open("a") as file:
        file.write("60\n")

    assert [r["verdict"] for r in (piece, printed(watch), printed(watch))] == ["pass", "invalid", "fail"]
    assert "does not count" in bystander.wait("alarm", lot="0012", wafer="07", cause="input")["reason"]


def test_send_names_its_files_and_keeps_slips_off_the_line(new_agent, bystander, toy, inbox):
    agent = new_agent({"t": toy, "sem": "die-to-die"}).start()
    (inbox / "W07.txt").write_text("1")
    send = ["send", agent.config, "t", "--json", "--lot", "0012", "--pattern", "W{wafer}.txt"]

    misnamed = fabinspect(*send, inbox / "W07.txt", agent.config)
    sent = fabinspect(*send, inbox / "W08.txt", inbox / "W07.txt")
    unpaired = [fabinspect(command, agent.config, "sem", inbox) for command in ("send", "watch")]

    assert (misnamed.returncode, misnamed.stdout, sent.returncode) == (2, "", 2)
    assert "agent.toml: its name does not fit" in misnamed.stderr
    assert all(run.returncode == 2 and "needs a reference" in run.stderr for run in unpaired)
    bystander.wait("result")
    [result] = bystander.heard("result")
    assert (result["id"][:8], result["lot"], result["wafer"]) == ("W07.txt@", "0012", "07")
    assert not bystander.heard("alarm")


def test_nothing_repeats_after_a_kill_or_a_dropped_share(new_agent, bystander, toy, inbox, start_watch):
    agent = new_agent({"t": toy}).start()
    options = ("--settle", "0.2", "--pattern", "{lot}_{wafer}.txt")
    watch = start_watch(agent, "t", *options)
    (inbox / "0012_07.txt").write_text("1")
    first = printed(watch)
    agent.stop()
    (inbox / "0012_07.txt").write_text("2")
    eventually(lambda: any(file.read_text() == "2" for file in agent.state_dir.glob("watch/t/waiting/*/0*")))
    watch.send_signal(signal.SIGKILL)
    watch.wait()

    watch = start_watch(agent.start(), "t", *options)
    second = printed(watch)
    away = inbox.rename(inbox.with_name("away"))
    time.sleep(0.6)
    away.rename(inbox)
    (inbox / "0012_08.txt").write_text("3")
    third = printed(watch)

    assert [(r["lot"], r["wafer"], r["findings"]["total"]) for r in (first, second, third)] == [
        ("0012", "07", 1),
        ("0012", "07", 2),
        ("0012", "08", 3),
    ]
    assert agent.metric("fabinspect_measurements_total") == 2  # since its restart
    assert len(bystander.heard("result", id=first["id"])) == 1


def test_kills_at_random_moments_neither_lose_nor_double_a_file(new_agent, toy, inbox, start_watch):
    def stored():
        return query(agent.state_dir, "SELECT CAST(body AS TEXT) ->> '$.findings.total' FROM results")

    agent, rng = new_agent({"t": toy}).start(), random.Random(0)
    for turn in range(3):
        for number in range(30 * turn, 30 * turn + 30):
            (inbox / str(number)).write_text(f"{number} 0 0")
        watch = start_watch(agent, "t", "--settle", "0")
        printed(watch)
        time.sleep(rng.uniform(0, 0.05))
        watch.kill()
        watch.wait()
    (inbox / "last").write_text("90")
    watch = start_watch(agent, "t", "--settle", "0")
    while not printed(watch)["id"].startswith("last"):
        pass

    assert sorted(total for (total,) in stored()) == list(range(91))


def test_each_kind_gets_the_result_of_inspect(new_agent, inbox, start_watch):
    rng, models = np.random.default_rng(0), ["zno-nanograss", "bridge-scan", "die-to-die", "nil-risk"]
    agent = new_agent({name: name for name in models}).start()
    for name in models:
        model = Model(name)
        if name == "zno-nanograss":  # an image, over which the agent steers
            options = {"file": "a.tif"}
            tifffile.imwrite(inbox / "a.tif", simulate(Nanograss(), 40, rng))
        else:  # the reference and the stage's positions lie in the folder too
            options = model.kind.files.save(
                model.kind.demo.simulate(model.bundle, rng, faulty=True), inbox / "a"
            )
        file = inbox / options.pop("file")
        options = {key: str(inbox / value) if key == "reference" else value for key, value in options.items()}
        watch = start_watch(agent, name, "--settle", "0", *(f"--{k}={v}" for k, v in options.items() if v))

        result, offline = printed(watch), model.inspect(file, options)
        watch.terminate()

        assert (result["verdict"], result["reason"]) == ("fail", offline.reason)
        assert result["findings"] == json.loads(json.dumps(offline.findings))
        assert watch.stdout.read() == ""
        for file in inbox.iterdir():
            file.unlink()


def test_an_unreadable_file_is_invalid_with_an_alarm(new_agent, bystander, inbox, start_watch, data):
    (inbox / "junk.csv").write_bytes(bytes(range(256)))
    shutil.copy(data / "film/measured/ots_sio2_1mm_02262007.dat", inbox / "locked.dat")
    (inbox / "locked.dat").chmod(0)
    watch = start_watch(new_agent({"se-01": "oxide-on-si"}).start(), "se-01", "--settle", "0.2")

    junk, locked = printed(watch), printed(watch)
    (inbox / "locked.dat").chmod(0o644)

    assert junk["verdict"] == locked["verdict"] == "invalid"
    assert str(inbox / "junk.csv") in junk["reason"]
    assert locked["reason"] == f"{inbox / 'locked.dat'}: Permission denied"
    bystander.wait("alarm", count=2)
    assert printed(watch)["findings"]["thickness_nm"][0] == pytest.approx(287.305, abs=2.5)


def test_a_wrong_call_ends_at_once(new_agent, toy, inbox):
    config = new_agent({"t": toy}).config

    for arguments, cause in [([inbox / "gone"], "not a folder"), ([inbox, "--cell", "A"], "does not apply")]:
        refused = fabinspect("watch", config, "t", *arguments)
        assert refused.returncode == 2
        assert cause in refused.stderr
