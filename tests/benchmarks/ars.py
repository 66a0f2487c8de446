"""The agent's time from a reading to the next command, and the simulator's for an image."""

import statistics
import time
from collections.abc import Iterator

import numpy as np

from fabinspect.inspection import Dialogue, Step
from fabinspect.inspectors.ars.simulator.nanograss import Nanograss, grow
from fabinspect.inspectors.ars.simulator.scatter import simulate
from fabinspect.inspectors.ars.tool.goniometer import SimulatedGoniometer, steer
from fabinspect.inspectors.ars.tool.hemisphere import direction_cosines, pixel_centres
from fabinspect.inspectors.ars.tool.motion import Motion
from tests.benchmarks.measure import Row, seconds
from tests.inspectors.ars.scans import image, shipped


def answers(pixels):
    """The number of points read so far, and the time that the agent took to answer, for each report."""
    dialogue, arm = Dialogue(shipped().inspector.inspect()), steer(SimulatedGoniometer(pixels, Motion()))
    while isinstance(dialogue.state, Step):
        reading = arm.send(dialogue.state.command)
        start = time.perf_counter()
        state = dialogue.tell(reading)
        yield state.findings["points"], time.perf_counter() - start


def direct_sum(grass, rng):
    """The plain way: a phase for each rod and direction. One row of the image, without the form factor."""
    directions = direction_cosines(pixel_centres()[0]).astype(np.float32)
    phases = 2000 * np.pi / grass.wavelength_nm * directions @ grow(grass, 20, rng).xy_um.T.astype(np.float32)
    return np.cos(phases).sum(axis=1) ** 2 + np.sin(phases).sum(axis=1) ** 2


def rows() -> Iterator[Row]:
    steps = [step for seed in range(50) for step in answers(image([0, 10, 20, 40, 60][seed % 5], seed))]
    for case, low, high in [
        ("all steps", 0, 648),
        ("about 40 points", 30, 50),
        ("about 400 points", 300, 500),
    ]:
        median_s = statistics.median(took_s for points, took_s in steps if low <= points <= high)
        yield Row(f"ARS, a reading to the next command, {case}", median_s)

    rng = np.random.default_rng(0)
    for rods, grass in [("2,300", Nanograss(waist_um=10**0.5)), ("23,000", Nanograss())]:
        yield Row(
            f"ARS, simulating an image of {rods} rods",
            seconds(lambda grass=grass: simulate(grass, 20, rng)),
            "a direct sum in numpy (one row, times 180)",
            180 * seconds(lambda grass=grass: direct_sum(grass, rng)),
        )
