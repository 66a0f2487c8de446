"""10,000 simulated measurements of all kinds through kills, broker restarts and cut connections.

python -m tests.benchmarks.faults [ROUNDS]

Each round sends a twentieth of them, and at a random moment kills the agent and a plain aiomqtt
consumer of the same spectra. That consumer also hears whatever our clients send again, which favours it.
"""

import asyncio
import json
import logging
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import AsyncExitStack, closing
from pathlib import Path

import numpy as np

from fabinspect.client import Broker, Courier, Spool, ToolClient
from fabinspect.inspection import drive, replay
from fabinspect.offline import Model
from tests.system.havoc import Proxy, persistent, query
from tests.system.rig import ROOT, Agent, Bystander, Mosquitto, eventually

ROUNDS = 20
PATIENCE_S = 600
# Each tool's model, its measurements a round, and whether they go through a spool.
TOOLS = {
    "se-01": ("oxide-on-si", 400, False),
    "se-02": ("oxide-on-si", 94, True),
    "ars": ("zno-nanograss", 2, False),
    "scan": ("bridge-scan", 1, True),
    "die": ("die-to-die", 2, True),
    "layout": ("nil-risk", 1, True),
}
FILM_TOOLS = ["se-01", "se-02"]
MISHAPS = ["cut connections", "broker restarts with persistence", "broker restarts with none"]


class Sample:
    """One simulated sample, with the outcome that it gets with no broker."""

    def __init__(self, model, seed, faulty):
        self._simulate = lambda: model.kind.demo.simulate(
            model.bundle, np.random.default_rng(seed), faulty=faulty
        )
        is_steered = model.bundle.manifest.kind == "ars"
        self.readings = None if is_steered else list(self._simulate())
        self.outcome = drive(model.inspector, self.play())

    def play(self):
        return replay(self.readings) if self.readings else self._simulate()


class Fab:
    def __init__(self, folder, stack):
        self.folder, self.rng, self.done = folder, random.Random(0), Counter()
        self.broker = Mosquitto(folder, persistent(folder))
        stack.callback(self.broker.stop)
        self.proxy = stack.enter_context(closing(Proxy(self.broker.port)))
        self.bystander = stack.enter_context(closing(Bystander(self.broker.port)))
        self.agent = Agent(folder / "agent", self.proxy.url, {tool: row[0] for tool, row in TOOLS.items()})
        stack.callback(self.kill)
        self.start()

    def start(self):
        port = self.proxy.url.rpartition(":")[2]
        command = ["-m", "tests.benchmarks.plain_consumer", port, "oxide-on-si", self.folder / "plain"]
        self.plain = subprocess.Popen(
            [sys.executable, *command, *FILM_TOOLS], cwd=ROOT, stdout=subprocess.PIPE
        )
        self.agent.start()
        self.plain.stdout.readline()

    def kill(self):
        self.plain.kill()
        self.agent.kill()
        self.plain.communicate()

    def wreak_havoc(self, number, answers):
        """Two blows, each once a random number of the round's measurements have been answered."""
        blows = self.rng.sample(["kills", MISHAPS[number % len(MISHAPS)]], 2)
        for blow, due in zip(
            blows, sorted(len(answers) + self.rng.randrange(300) for _ in blows), strict=True
        ):
            deadline = time.monotonic() + PATIENCE_S
            while len(answers) < due and time.monotonic() < deadline:
                time.sleep(0.001)
            self.done[blow] += 1
            if blow == "kills":
                self.kill()
                self.start()
            elif blow == "cut connections":
                self.proxy.cut()
            else:
                self.restart_broker(keep=blow == "broker restarts with persistence")

    def restart_broker(self, keep):
        self.broker.stop(signal.SIGTERM if keep else signal.SIGKILL)
        if not keep:
            (self.folder / "mosquitto.db").unlink(missing_ok=True)
        self.broker.start()


async def play_round(number, samples, senders, sent, answers):
    async def measure(client, sample, name):
        async with at_once:
            answers.append(await client.play(sample.play(), id=name, wafer=name))

    async def send(tool):
        names = [f"{tool}/{number}/{index}" for index in range(TOOLS[tool][1])]
        for name in names:
            sent[name] = random.Random(name).choice(samples[tool])
        if isinstance(senders[tool], ToolClient):
            await asyncio.gather(*(measure(senders[tool], sent[name], name) for name in names))
            return
        for name in names:
            await asyncio.to_thread(senders[tool].put, sent[name].readings, id=name, wafer=name)
        assert await asyncio.to_thread(senders[tool].wait_until_empty, PATIENCE_S)

    at_once = asyncio.Semaphore(50)
    await asyncio.gather(*map(send, sorted(TOOLS)))


def report(fab, sent, answers):
    rows = query(fab.agent.state_dir, "SELECT id, body FROM results")
    stored = {name: json.loads(body) for name, body in rows}
    heard = fab.bystander.heard("result") + [json.loads(answer.model_dump_json()) for answer in answers]
    offline = {
        name: [s.outcome.verdict, json.loads(json.dumps(s.outcome.findings))] for name, s in sent.items()
    }
    alarms = [json.loads(body) for (body,) in query(fab.agent.state_dir, "SELECT body FROM alarms")]
    alarmed = Counter(alarm["measurement"] for alarm in alarms if alarm["verdict"])
    not_passed = Counter(name for name, result in stored.items() if result["verdict"] != "pass")
    faults = {
        "lost": len(sent.keys() - stored.keys()),
        "unanswered": len(sent.keys() - {answer.id for answer in answers}),
        "stored twice": len(rows) - len(sent.keys() & stored.keys()),
        "published unlike the stored result": sum(result != stored.get(result["id"]) for result in heard),
        "unlike the offline result": sum(
            [r["verdict"], r["findings"]] != offline.get(n) for n, r in stored.items()
        ),
        "alarms missing": (not_passed - alarmed).total(),
        "alarms doubled or false": (alarmed - not_passed).total() + sum(a["cause"] == "gap" for a in alarms),
    }
    spectra = {name for name in sent if name.partition("/")[0] in FILM_TOOLS}
    plain = Counter(line.split()[0] for line in (fab.folder / "plain").read_text().splitlines())
    published = Counter(result["id"] for result in fab.bystander.heard("result"))
    print(f"sent: {len(sent)} {dict(Counter(result['kind'] for result in stored.values()))}")
    print(f"alarms: {dict(Counter(alarm['cause'] for alarm in alarms))}")
    print(f"through: {dict(fab.done)}")
    print(f"fabinspect: {faults}; results published again: {published.total() - len(published)}")
    print(
        f"plain aiomqtt, of {len(spectra)} spectra: lost {len(spectra - plain.keys())}, "
        f"stored twice {sum(count > 1 for count in plain.values())}"
    )
    return any(faults.values())


async def main(folder, rounds):
    samples, senders, sent, answers = {}, {}, {}, []
    for tool, (name, _, _) in TOOLS.items():
        model = Model(name)
        count = 20 if tool in FILM_TOOLS else 2
        samples[tool] = [Sample(model, seed, faulty=seed == 1) for seed in range(count)]
    async with AsyncExitStack() as stack:
        fab = Fab(folder, stack)
        address = Broker(url=fab.proxy.url)
        for tool, (_, _, is_spooled) in TOOLS.items():
            if is_spooled:
                senders[tool] = stack.enter_context(Spool(folder / tool))
                stack.enter_context(Courier(senders[tool], address, tool, on_result=answers.append))
            else:
                senders[tool] = await stack.enter_async_context(
                    ToolClient(address, tool, patience_s=PATIENCE_S)
                )
        for number in range(rounds):
            await asyncio.gather(
                asyncio.to_thread(fab.wreak_havoc, number, answers),
                play_round(number, samples, senders, sent, answers),
            )
            print(f"round {number + 1} of {rounds}", file=sys.stderr)
        eventually(fab.agent.is_ready)
        await asyncio.sleep(3)  # for the plain consumer to finish
        return report(fab, sent, answers)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(asyncio.run(main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else ROUNDS)))
