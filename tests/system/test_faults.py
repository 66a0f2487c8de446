"""Nothing is lost or stored twice. tests/benchmarks/faults.py is the long form."""

import asyncio
import contextlib
import json
import random
import signal
import subprocess
import time
from pathlib import Path

import msgpack
import pytest

from fabinspect.client import Broker, ToolClient
from tests.system.havoc import NO_DROPS, Proxy, persistent, query
from tests.system.rig import PATIENCE_S, Bystander, eventually
from tests.toy.files import arm
from tests.toy.reading import Toy

MB = 2**20


@pytest.fixture
def broker(start_broker):
    return start_broker(f"{NO_DROPS}\nmax_inflight_messages 0")


def send_packed(bystander, **message):
    bystander.send("t", msgpack.packb(message), "measurement/msgpack")


def results_by_id(bystander):
    """Each result that was heard, all of whose repeats must be the same."""
    first = {}
    for result in bystander.heard("result"):
        assert first.setdefault(result["id"], result) == result
    return first


def test_kills_at_random_moments_lose_nothing_even_if_no_tool_resends(new_agent, bystander, toy):
    agent, rng, totals = new_agent({"t": toy}).start(), random.Random(0), {}
    for turn in range(4):
        agent.process.send_signal(signal.SIGSTOP)
        for number in range(150):
            name, values = f"{turn}-{number}", [rng.randrange(60) for _ in range(rng.choice([1, 1, 3]))]
            totals[name] = sum(values)
            for part, value in enumerate(values):
                ballast = bytes(rng.choice([0] * 30 + [MB // 2]))  # large parts are stored as files
                last = part == len(values) - 1
                send_packed(
                    bystander, id=name, wafer=name, part=part, last=last, value=value, ballast=ballast
                )
        heard = len(bystander.messages)
        agent.process.send_signal(signal.SIGCONT)
        while len(bystander.messages) == heard:
            time.sleep(0.001)
        time.sleep(rng.uniform(0, 0.03))
        agent.kill()
        agent.start()

    eventually(lambda: len(results_by_id(bystander)) == len(totals))
    stored = {name: json.loads(body) for name, body in query(agent.state_dir, "SELECT id, body FROM results")}
    assert stored == results_by_id(bystander)
    assert {name: result["findings"]["total"] for name, result in stored.items()} == totals
    failures = sum(total > 100 for total in totals.values())
    eventually(lambda: len({alarm["alarm_id"] for alarm in bystander.heard("alarm")}) == failures)


@pytest.mark.parametrize("persistence", [True, False])
async def test_broker_restarts_and_cut_connections_lose_nothing(
    new_agent, start_broker, toy, tmp_path, persistence
):
    broker = start_broker(persistent(tmp_path) if persistence else NO_DROPS)
    results, calm = [], asyncio.Event()

    async def keep_measuring(client, playback, total):
        while not calm.is_set():
            results.append((await client.play(playback()), total))

    def restart(how):
        broker.stop(how)
        broker.start()

    def wreak_havoc():
        for mishap in [
            proxy.cut,
            lambda: restart(signal.SIGTERM),
            proxy.cut,
            lambda: restart(signal.SIGKILL),
        ]:
            eventually(lambda done=len(results): len(results) > done + 10)  # noqa: B008
            mishap()

    with contextlib.closing(Proxy(broker.port)) as proxy:
        agent = new_agent({"t": toy}, proxy.url).start()
        async with ToolClient(Broker(url=proxy.url), "t", patience_s=PATIENCE_S) as client:
            tools = asyncio.gather(
                keep_measuring(client, lambda: (Toy(value=7) for _ in range(1)), 7),
                keep_measuring(client, lambda: (Toy(value=2) for _ in range(40)), 80),
                keep_measuring(client, lambda: (Toy(value=1, ballast=bytes(2 * MB)) for _ in range(2)), 2),
                keep_measuring(client, lambda: arm([]), 60),
            )
            try:
                await asyncio.to_thread(wreak_havoc)
            finally:
                calm.set()
                await tools

    stored = dict(query(agent.state_dir, "SELECT id, body FROM results"))
    assert len(stored) == len(results)
    for result, total in results:
        assert (result.verdict, result.findings["total"]) == ("pass", total)
        assert json.loads(stored[result.id]) == json.loads(result.model_dump_json())
    assert "lost the broker" in agent.log


def test_a_full_disk_stops_acknowledgement_and_loses_nothing(new_agent, bystander, toy):
    own_mounts = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*own_mounts, "true"]).returncode:
        pytest.skip("needs a mount namespace for its small disk")
    agent = new_agent({"t": toy})
    agent.state_dir.mkdir()
    mount = 'mount -t tmpfs -o size=48m tmpfs "$0" && exec "$@"'
    agent.start(wrapper=[*own_mounts, "sh", "-c", mount, agent.state_dir])
    filler = Path(f"/proc/{agent.process.pid}/root{agent.state_dir}/filler")

    for ballast in (0, MB):  # the journal fails first, then a raw file
        with pytest.raises(OSError, match="No space left"):
            filler.write_bytes(bytes(49 * MB))
        names = [f"{ballast}-{number}" for number in range(20)]
        for name in names:
            send_packed(bystander, id=name, value=1, ballast=bytes(ballast))
        eventually(lambda: "cannot store" in agent.http.get("/readyz").text)
        assert not agent.is_ready()
        assert agent.metric("fabinspect_store_writable") == 0
        assert agent.metric("fabinspect_queue_depth") > 0
        assert not results_by_id(bystander).keys() & names
        if ballast:  # its queue is full, so it reads nothing, and must still keep its tool
            assert new_agent({"t": toy}).start(wait=False).process.wait(PATIENCE_S) == 2

        filler.unlink()
        assert [bystander.wait("result", id=name)["verdict"] for name in names] == ["pass"] * 20
        eventually(agent.is_ready)
    assert agent.metric("fabinspect_measurements_total") == 40


def test_a_backlog_waits_in_the_broker_and_not_in_memory(new_agent, bystander, toy):
    def peak_mb():
        status = Path(f"/proc/{agent.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024

    agent = new_agent({"t": toy}).start()
    bystander.ask("t", {"id": "first", "value": 1})
    idle_mb = peak_mb()
    agent.stop()
    for number in range(300):
        send_packed(bystander, id=str(number), value=1, ballast=bytes(MB))
    agent.start()

    eventually(lambda: len(results_by_id(bystander)) == 301)
    assert peak_mb() - idle_mb < 100


def test_a_second_owner_of_a_tool_is_refused_until_the_first_is_gone(new_agent, bystander, toy):
    first = new_agent({"t": toy}).start()
    new_agent({"other": toy}).start()
    second = new_agent({"t": toy}).start(wait=False)

    assert second.process.wait(PATIENCE_S) == 2
    assert "already serves the tool t" in second.log
    assert bystander.ask("t", {"id": "a", "value": 1})["verdict"] == "pass"
    assert "lost the broker" not in first.log

    first.kill()
    bystander.send("t", {"id": "between", "value": 1})
    second.start()
    assert bystander.wait("result", id="between")["verdict"] == "pass"


def test_a_claim_that_outlived_its_agent_locks_nobody_out(new_agent, broker, bystander, toy):
    bystander.send("t", {"online": True, "agent": "died with the broker"}, "status", retain=True)
    new_agent({"t": toy}).start()

    with contextlib.closing(Bystander(broker.port)) as latecomer:
        assert latecomer.ask("t", {"id": "a", "value": 1})["verdict"] == "pass"
