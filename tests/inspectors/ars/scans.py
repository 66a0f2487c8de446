"""Simulated samples, and scanning them."""

from functools import cache

import numpy as np

from fabinspect.inspection import drive
from fabinspect.inspectors.ars.settings import Settings
from fabinspect.inspectors.ars.simulator.nanograss import Nanograss
from fabinspect.inspectors.ars.simulator.scatter import simulate
from fabinspect.inspectors.ars.tool.goniometer import SimulatedGoniometer, steer
from fabinspect.offline import Model


@cache
def shipped():
    return Model("zno-nanograss")


@cache
def image(level, seed=0, **surface):
    """No shipped model has seen it. It is shared, so it is read-only."""
    pixels = simulate(Nanograss(**surface), level, np.random.default_rng([2027, level, seed]))
    pixels.flags.writeable = False
    return pixels


def scan(pixels, model=None, arm=SimulatedGoniometer, **options):
    model = model or shipped()
    return drive(model.inspector, steer(arm(pixels, model.bundle.settings(Settings).motion)), **options)
