"""Scans beside the paper's method and through Mosquitto, and die-to-die beside a PatchCore-style model."""

import asyncio
import tempfile
import time
import tracemalloc
from pathlib import Path

import cv2
import numpy as np
import psutil

from fabinspect.inspection import drive, replay
from fabinspect.inspectors.frames.simulator.dies import random_pair
from fabinspect.offline import Model
from fabinspect_training.frames.comparison import PAPER_AT_ITS_BEST, paper_inspector
from tests.benchmarks.measure import Row, seconds
from tests.benchmarks.patchcore import PatchCore
from tests.inspectors.frames.scans import simulate
from tests.system.rig import Agent, Mosquitto

FLOOR = "floor: one copy, and the filters' arithmetic in BLAS"
# A look, every 8 frames, runs six 19 x 19 filters over its mosaic and shifts its 32 frames three times.
FRAME_FLOPS = 2 * (6 * 19**2 * 256 * 553 + 3 * 32 * 2 * 9 * 256 * 336) / 8
PAIR_FLOPS_A_PIXEL = 2 * 2 * 224  # separable Gaussians, of that many taps in all


def inspected(inspector, frames):
    outcome = drive(inspector, replay(frames))
    assert outcome.verdict in ("pass", "fail"), outcome.reason


def peak_mb(inspector, frames):
    tracemalloc.start()
    inspected(inspector, frames)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def floor_s(images, flops):
    """Copying the input once, and as much arithmetic as its filters need at the speed of BLAS."""
    matrix = np.ones((512, 512), np.float32)
    copy_s = seconds(lambda: [image.copy() for image in images], budget_s=0.2)
    return copy_s + flops / (2 * 512**3) * seconds(lambda: matrix @ matrix, budget_s=0.2)


def scans(frames):
    ours = Model("bridge-scan").inspector
    paper = paper_inspector(ours.detector, PAPER_AT_ITS_BEST.model_copy(update={"iterations": 0}))
    for count in (16, 160):
        scan = frames[:count]
        ours_s = seconds(lambda scan=scan: inspected(ours, scan), warm=count == 16) / count
        row = Row(f"A 1344x1024 frame, in a scan of {count}", ours_s, memory_mb=peak_mb(ours, scan))
        if count == 16:
            paper_s = seconds(lambda scan=scan: inspected(paper, scan), warm=False) / count
            row = row._replace(peer="The paper's method, as built here", peer_s=paper_s)
        else:
            row = row._replace(peer=FLOOR, peer_s=floor_s([scan[0].image], FRAME_FLOPS))
        yield row


def through_mosquitto(frames, folder):
    async def play():
        async with broker.client("cam") as client:
            start = time.perf_counter()
            result = await client.play(replay(frames))
            assert result.findings["frames"] == len(frames), result.reason
            return (time.perf_counter() - start) / len(frames)

    broker = Mosquitto(folder)
    agent = Agent(folder / "agent", broker.url, {"cam": "bridge-scan"})
    try:
        agent.start()
        frame_s, memory_mb = asyncio.run(play()), psutil.Process(agent.process.pid).memory_info().rss / 1e6
        yield Row(
            "A 1344x1024 frame through Mosquitto, stored", frame_s, "The paper's camera", 0.112, memory_mb
        )
    finally:
        agent.kill()
        broker.stop()


def pairs():
    ours, peer = Model("die-to-die").inspector, PatchCore()
    for side in (640, 2024):
        pair, small = random_pair(np.random.default_rng(0), side, defects=3)[0], side == 640
        ours_s = seconds(lambda pair=pair: inspected(ours, [pair]), warm=small)
        peer_s = seconds(lambda pair=pair: peer.score(pair.image, pair.reference), warm=small)
        yield Row(
            f"Die to die, {side}x{side}", ours_s, "PatchCore-style, ResNet-18", peer_s, peak_mb(ours, [pair])
        )
        least_s = floor_s([pair.image, pair.reference], PAIR_FLOPS_A_PIXEL * side**2)
        yield Row(f"Die to die, {side}x{side}", ours_s, FLOOR, least_s)


def rows():
    cv2.setNumThreads(1)
    frames = simulate(height_px=1024, width_px=1344, frames=160)
    yield from scans(frames)
    with tempfile.TemporaryDirectory() as folder:
        yield from through_mosquitto(frames[:96], Path(folder))
    yield from pairs()
