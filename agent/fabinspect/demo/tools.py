"""Simulated tools that work through lots, and now and then meet a bad sample."""

import asyncio
import itertools
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from fabinspect.bundle import Bundle, locate
from fabinspect.client import Broker, ToolClient
from fabinspect.inspection import Playback
from fabinspect.inspectors import kind_named
from fabinspect.protocol.envelope import Details, Point
from fabinspect.protocol.replies import Result

WAFERS_A_LOT = 2
FAULT_RATE = 0.02
READING_S = 0.05  # slow enough to watch a scan move


@dataclass(frozen=True)
class SimulatedTool:
    model: str
    pause_s: float
    sites: int  # on each wafer


TOOLS = {
    "se-01": SimulatedTool("oxide-on-si", pause_s=0.15, sites=9),
    "se-02": SimulatedTool("nand-200", pause_s=0.8, sites=5),
    "gonio-01": SimulatedTool("zno-nanograss", pause_s=2, sites=1),
    "camera-01": SimulatedTool("bridge-scan", pause_s=2, sites=5),
    "sem-01": SimulatedTool("die-to-die", pause_s=3, sites=5),
    "layout-01": SimulatedTool("nil-risk", pause_s=8, sites=1),
}


async def operate(name: str, broker: Broker, on_result: Callable[[Result], None]) -> None:
    """Measure until cancelled."""
    tool = TOOLS[name]
    bundle = Bundle(locate(tool.model))
    simulator = await asyncio.to_thread(lambda: kind_named(bundle.manifest.kind).demo)
    rng = np.random.default_rng(list(name.encode()))
    async with ToolClient(broker, name, patience_s=math.inf) as client:
        for count, details in enumerate(_samples(tool.sites)):
            faulty = count == 1 or (count > 1 and rng.random() < FAULT_RATE)  # one early, for a short visit
            playback = _paced(simulator.simulate(bundle, rng, faulty=faulty))
            on_result(await client.play(playback, **details))
            await asyncio.sleep(tool.pause_s)


def _samples(sites: int) -> Iterator[Details]:
    """A site at the centre, and the others on a ring."""
    turns = np.exp(2j * np.pi * np.arange(sites - 1) / max(sites - 1, 1))
    places = [Point(x_mm=round(z.real, 1), y_mm=round(z.imag, 1)) for z in [0j, *(110 * turns)]]
    for lot in itertools.count(1):
        for wafer, place in itertools.product(range(1, WAFERS_A_LOT + 1), places):
            yield Details(lot=f"{lot:04}", wafer=f"{wafer:02}", site=place, origin=place)


def _paced(playback: Playback) -> Playback:
    command = None
    while True:
        try:
            reading = playback.send(command)
        except StopIteration:
            return
        time.sleep(READING_S)
        command = yield reading
