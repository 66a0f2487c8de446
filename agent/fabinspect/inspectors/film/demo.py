"""The demo's ellipsometer."""

import numpy as np
from numpy.random import Generator

from fabinspect.bundle import Bundle
from fabinspect.inspection import Playback
from fabinspect.inspectors.film.optics import Optics
from fabinspect.inspectors.film.settings import Settings
from fabinspect.inspectors.film.simulator import as_spectrum, recipe_grid
from fabinspect.inspectors.film.stack import Stack


def simulate(bundle: Bundle, rng: Generator, *, faulty: bool) -> Playback:
    settings = bundle.settings(Settings)
    stack = Stack.of(settings, bundle.arrays)
    grid = recipe_grid(settings, np.linspace(*settings.wavelength_nm, 301))
    thickness_nm = stack.thickness_nm[stack.unknown] * (
        rng.normal(1, 0.015) + faulty * rng.choice([-0.2, 0.2])
    )
    signal = Optics(stack, grid).signal(thickness_nm)
    yield as_spectrum(grid, signal + rng.normal(0, 0.001, signal.shape))
