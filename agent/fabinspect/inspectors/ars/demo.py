"""A simulated goniometer over a new sample of nanograss."""

import numpy as np
from numpy.random import Generator

from fabinspect.bundle import Bundle
from fabinspect.inspection import Playback
from fabinspect.inspectors.ars.settings import Settings
from fabinspect.inspectors.ars.simulator.nanograss import Nanograss
from fabinspect.inspectors.ars.simulator.scatter import simulate as simulate_image
from fabinspect.inspectors.ars.tool.goniometer import SimulatedGoniometer, steer


def simulate(bundle: Bundle, rng: Generator, *, faulty: bool) -> Playback:
    settings = bundle.settings(Settings)
    level = rng.choice(np.array(settings.levels_percent)[settings.over_limit == faulty])
    yield from steer(SimulatedGoniometer(simulate_image(Nanograss(), level, rng), settings.motion))
