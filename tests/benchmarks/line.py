"""A hundred tools on one agent: the latency of films while a layout job, a camera and a goniometer run."""

import asyncio
import contextlib
import itertools
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import psutil

from fabinspect.bundle import Bundle, locate
from fabinspect.inspection import replay
from fabinspect.inspectors import kind_named
from tests.benchmarks.measure import Row
from tests.system.rig import Agent, Mosquitto

SECONDS = 40
FILMS = {f"se-{number}": "oxide-on-si" for number in range(97)}
OTHERS = {"gonio": "zno-nanograss", "camera": "bridge-scan", "layout": "nil-risk"}


def simulator(model):
    """Makes playbacks from a few samples simulated ahead, so that simulation takes no CPU from the agent."""
    bundle, rng = Bundle(locate(model)), np.random.default_rng(0)
    demo = kind_named(bundle.manifest.kind).demo
    if next(demo.simulate(bundle, rng, faulty=False)).asks_for_commands:
        return lambda: demo.simulate(bundle, rng, faulty=False)
    samples = itertools.cycle([list(demo.simulate(bundle, rng, faulty=n == 0)) for n in range(8)])
    return lambda: replay(next(samples))


async def operate(broker, tool, simulate, pause_s, seconds, record):
    rng = np.random.default_rng(list(tool.encode()))
    deadline = time.monotonic() + seconds
    async with broker.client(tool) as client:
        await asyncio.sleep(1 + pause_s * rng.random())
        for count in itertools.count():
            started = time.monotonic()
            if started > deadline:
                return
            result = await client.play(simulate(), lot=f"{count // 425}", wafer=f"{count // 17 % 25}")
            record(result, time.monotonic() - started)
            await asyncio.sleep(pause_s)


def run_line(broker, tools, pauses_s, seconds, record):
    simulators = {model: simulator(model) for model in set(tools.values())}

    async def run():
        await asyncio.gather(
            *(
                operate(broker, tool, simulators[model], pauses_s[model], seconds, record)
                for tool, model in tools.items()
            )
        )

    asyncio.run(run())


@contextlib.contextmanager
def running_agent(tools, settings="", prepare=lambda agent: None):
    with tempfile.TemporaryDirectory() as folder:
        broker = Mosquitto(Path(folder))
        agent = Agent(Path(folder, "agent"), broker.url, tools, settings)
        try:
            prepare(agent)
            yield broker, agent.start()
        finally:
            agent.kill()
            broker.stop()


def rows():
    latencies_s, verdicts = defaultdict(list), defaultdict(list)

    def record(result, latency_s):
        latencies_s[result.kind].append(latency_s)
        verdicts[result.kind].append(result.verdict)

    with running_agent(FILMS | OTHERS) as (broker, agent):
        pauses_s = {"oxide-on-si": 1} | dict.fromkeys(OTHERS.values(), 0)
        run_line(broker, FILMS | OTHERS, pauses_s, SECONDS, record)
        memory_mb = psutil.Process(agent.process.pid).memory_info().rss / 1e6
    for percentile in (50, 99):
        case = f"film round trip among 100 tools, percentile {percentile} of {len(latencies_s['film'])}"
        yield Row(case, np.percentile(latencies_s["film"], percentile), memory_mb=memory_mb)
    for kind in ("ars", "frames", "layout"):
        incomplete = verdicts[kind].count("incomplete")
        case = f"{kind} beside them, the slowest of {len(verdicts[kind])}, of which {incomplete} incomplete"
        yield Row(case, max(latencies_s[kind]))
