"""The agent's time for a step and for a whole scan, and the simulator's for an image."""

import statistics
import time
from collections.abc import Iterator

import numpy as np

from fabinspect.inspection import Dialogue, Step, drive, replay
from fabinspect.inspectors.ars.reading import ScatterReading
from fabinspect.inspectors.ars.settings import Scan
from fabinspect.inspectors.ars.simulator.nanograss import Nanograss, grow
from fabinspect.inspectors.ars.simulator.scatter import simulate
from fabinspect.inspectors.ars.tool.goniometer import SimulatedGoniometer, steer
from fabinspect.inspectors.ars.tool.hemisphere import direction_cosines, pixel, pixel_centres
from fabinspect.inspectors.ars.tool.motion import Motion
from fabinspect_training.ars.adaptive.hypotheses import FACTORS
from fabinspect_training.ars.comparison import RECIPE
from fabinspect_training.ars.learning.examples import Example
from fabinspect_training.ars.paper import model as paper
from fabinspect_training.ars.recipe import Paper
from fabinspect_training.draft import try_out
from tests.benchmarks.measure import Row, grown, seconds
from tests.inspectors.ars.scans import image, scan, shipped

LEVELS = [0, 10, 20, 40, 60]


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


def bare_forecast():
    """What no step can avoid: one product and one exponential over all hypotheses and strokes."""
    arrays = shipped().bundle.arrays
    loadings = np.ones((arrays["prior"].size, FACTORS, len(arrays["strokes_deg"])), np.float32)
    covariance = np.zeros((len(loadings), FACTORS, FACTORS), np.float32)
    return lambda: np.exp((covariance @ loadings)[:, 0])


def papers_model(points):
    """Its work for a scan does not depend on how well it was trained."""
    recipe = RECIPE.model_copy(
        update={"method": "paper", "paper": Paper(epochs=1), "scan": Scan(max_points=points)}
    )
    examples = [Example.of_image(level, image(level), "") for level in LEVELS]
    return try_out(paper.train(recipe, examples).draft(recipe, "simulated images"), "ars")


def costs(model, images):
    """The mean seconds of a scan: in the processor, and on the tool."""
    start = time.perf_counter()
    tool_s = statistics.mean(scan(pixels, model).findings["scan_s"] for pixels in images)
    return (time.perf_counter() - start) / len(images), tool_s


def point_by_point(count):
    positions_deg = np.random.default_rng(0).uniform(5, 85, (count, 1, 2))
    parts = [ScatterReading(positions_deg=p, intensity=image(20)[pixel(p)]) for p in positions_deg]
    took_s = seconds(lambda: drive(shipped().inspector, replay(parts)), warm=False)
    return Row(f"ARS, a scan that the tool leads in {count:,} parts", took_s)


def rows() -> Iterator[Row]:
    images = [image(LEVELS[seed % 5], seed) for seed in range(40)]
    steps = [step for pixels in images for step in answers(pixels)]
    floor = ("floor: the planner's product and exponential alone", seconds(bare_forecast(), budget_s=0.1))
    for case, low, high in [
        ("all steps", 0, 648),
        ("about 40 points", 30, 50),
        ("about 400 points", 300, 500),
    ]:
        median_s = statistics.median(took_s for points, took_s in steps if low <= points <= high)
        yield Row(f"ARS, a reading to the next command, {case}", median_s, *floor)

    yield (small := point_by_point(500))
    yield grown(point_by_point(5000), small)

    peer, papers = "the paper's mask of 324 points, which is less accurate", papers_model(324)
    (our_work_s, our_tool_s), (their_work_s, their_tool_s) = (costs(m, images) for m in (shipped(), papers))
    yield Row("ARS, computing a whole scan", our_work_s, peer, their_work_s)
    yield Row("ARS, a whole scan on the modelled goniometer", our_tool_s, peer, their_tool_s)

    rng = np.random.default_rng(0)
    for rods, grass in [("2,300", Nanograss(waist_um=10**0.5)), ("23,000", Nanograss())]:
        yield Row(
            f"ARS, simulating an image of {rods} rods",
            seconds(lambda grass=grass: simulate(grass, 20, rng)),
            "a direct sum in numpy (one row, times 180)",
            180 * seconds(lambda grass=grass: direct_sum(grass, rng)),
        )
