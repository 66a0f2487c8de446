"""Spectra of oxide on silicon, as messages."""

from functools import cache

import numpy as np

from fabinspect.bundle import Bundle, locate
from fabinspect.inspectors.film.light.optics import Grid, Optics
from fabinspect.inspectors.film.light.stack import Stack
from fabinspect.inspectors.film.settings import Settings

MODEL = "oxide-on-si"


@cache
def _optics():
    bundle = Bundle(locate(MODEL))
    settings = bundle.settings(Settings)
    grid = Grid.of(settings, np.linspace(*settings.wavelength_nm, 61))
    return grid, Optics(Stack.of(settings, bundle.arrays), grid)


def film(thickness_nm):
    grid, optics = _optics()
    spectrum = grid.spectrum(optics.signal(np.array([thickness_nm], float)))
    return {key: np.asarray(value).tolist() for key, value in spectrum if key in spectrum.model_fields_set}
