"""The demo's ellipsometer and reflectometer."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from fabinspect.bundle import Bundle
from fabinspect.inspection import Playback
from fabinspect.inspectors.film.light.optics import Grid
from fabinspect.inspectors.film.light.stack import Stack
from fabinspect.inspectors.film.settings import FEW_LAYERS, Settings
from fabinspect.inspectors.film.simulator import Fab, Traits

PROCESS_SEED = 0
FEW_LAYER_WAVELENGTHS = 301
OUTLIER_NM = (3.5, 5)
WRONG_SHARE = (0.13, 0.25)  # of a lone film's thickness


def simulate(bundle: Bundle, rng: Generator, *, faulty: bool) -> Playback:
    """A faulty wafer has one layer too thick or too thin."""
    settings = bundle.settings(Settings)
    wavelength_nm, traits = bundle.arrays["network_nm"], Traits()
    if is_few := len(settings.unknown_layers) <= FEW_LAYERS:
        wavelength_nm = np.linspace(*settings.wavelength_nm, FEW_LAYER_WAVELENGTHS)
        traits = replace(traits, wafer_rate=0.02)
    grid = Grid.of(settings, wavelength_nm)
    fab = Fab(Stack.of(settings, bundle.arrays), grid, np.random.default_rng(PROCESS_SEED), traits)
    wafer = fab.wafer(rng)
    thickness_nm = fab.site(wafer, rng)
    if faulty:
        layer = rng.integers(len(thickness_nm))
        size_nm = rng.uniform(*WRONG_SHARE) * thickness_nm[layer] if is_few else rng.uniform(*OUTLIER_NM)
        thickness_nm[layer] += rng.choice([-1, 1]) * size_nm
    yield fab.measure(wafer, thickness_nm, rng)
