"""A simulated camera for the shipped models."""

from numpy.random import Generator

from fabinspect.bundle import Bundle
from fabinspect.inspection import Playback, replay
from fabinspect.inspectors.frames.settings import DieToDie, Settings
from fabinspect.inspectors.frames.simulator.dies import random_pair
from fabinspect.inspectors.frames.simulator.microscope import Microscope
from fabinspect.inspectors.frames.simulator.wafer import Bridge, Pattern

HEIGHT_PX, WIDTH_PX, FRAMES = 256, 512, 12


def simulate(bundle: Bundle, rng: Generator, *, faulty: bool) -> Playback:
    detector = bundle.settings(Settings).detector
    if isinstance(detector, DieToDie):
        return replay([random_pair(rng, defects=2 * faulty)[0]])
    tool = detector.tool
    microscope = Microscope(tool.optics, tool.scan.step_px, HEIGHT_PX, WIDTH_PX, FRAMES)
    x_px, y_px = rng.uniform(0.4, 0.9) * WIDTH_PX, rng.uniform(0.1, 0.9) * HEIGHT_PX
    bridges = [Bridge(x_px, y_px, "parallel", rng.uniform(40, 52))] if faulty else []
    return replay(microscope.scan(Pattern(), bridges, rng))
