"""A simulated film process and the instrument that measures it."""

import numpy as np

from fabinspect.inspectors.film.optics import Grid, Optics
from fabinspect.inspectors.film.reading import Spectrum
from fabinspect.inspectors.film.settings import Settings
from fabinspect.inspectors.film.simd import Array
from fabinspect.inspectors.film.stack import Stack


def recipe_grid(settings: Settings, wavelength_nm: Array) -> Grid:
    return Grid.crossing(settings.angles_deg, wavelength_nm, 3 if settings.measures == "ellipsometry" else 1)


def as_spectrum(grid: Grid, signal: Array) -> Spectrum:
    names = "NCS" if grid.channels > 1 else ["reflectance"]
    angle_deg = grid.angle_deg if np.ptp(grid.angle_deg) else float(grid.angle_deg[0])
    values = dict(zip(names, signal, strict=True))
    return Spectrum.model_validate({"wavelength_nm": grid.wavelength_nm, "angle_deg": angle_deg, **values})


def ideal_spectrum(stack: Stack, settings: Settings, wavelength_nm: Array) -> Spectrum:
    grid = recipe_grid(settings, wavelength_nm)
    return as_spectrum(grid, Optics(stack, grid).signal(stack.thickness_nm[stack.unknown]))
