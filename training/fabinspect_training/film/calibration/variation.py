"""All that a many-layer model knows of a process and its instrument, and the version that needs no data."""

from dataclasses import dataclass, field

import numpy as np

from fabinspect.arrays import Array
from fabinspect.inspectors.film.light.optics import Grid
from fabinspect.inspectors.film.light.stack import Stack
from fabinspect.inspectors.film.many.artefacts import Artefact, Measurement
from fabinspect_training.film.calibration.spread import Spread
from fabinspect_training.film.recipe import Process

# Of each kind of artefact: how many cosines, and the expected size of each.
CARRIED = {Artefact.GAIN: (3, 0.003), Artefact.SHIFT: (2, 0.05), Artefact.BLUR: (2, 0.02)}
OFFSET_ORDERS, OFFSET_SIZE = 20, 0.001
UNCALIBRATED = 6  # with no references, each spectrum's fit must also absorb the constants' errors
NOISE = 0.001  # a fit that finds more allows for it
NOISE_INFLATION = 2.0  # at the true noise, a fit bends the parameters that it cannot see to follow it
MIN_WAVELENGTHS, MAX_WAVELENGTHS, ROWS_A_FRINGE = 100, 960, 16


@dataclass(frozen=True)
class Variation:
    stack: Stack  # with the terms that vary by wafer
    artefacts: Array  # [artefact, (kind, order)]
    mean: Array  # of the parameters of a `Measurement`
    covariance: Array
    wavelength_nm: Array
    noise: Array  # at each
    noise_inflation: float = NOISE_INFLATION
    label_nm: float = 0  # the noise of the references' labels
    notes: list[str] = field(default_factory=list)

    def measurement(self, grid: Grid) -> Measurement:
        return Measurement(self.stack, grid, len(self.mean) - len(self.artefacts), self.artefacts)


def expected_artefacts(channels: int) -> tuple[Array, Array]:
    """Their kinds and orders, and their sizes."""
    kinds: dict[int, tuple[int, float]] = {int(kind): value for kind, value in CARRIED.items()}
    kinds |= {Artefact.OFFSET + c: (OFFSET_ORDERS, OFFSET_SIZE) for c in range(channels)}
    table = np.array([(kind, order) for kind, (orders, _) in kinds.items() for order in range(orders)])
    return table, np.array([kinds[kind][1] for kind in table[:, 0]])


def from_recipe(stack: Stack, process: Process, channels: int) -> Variation:
    artefacts, sizes = expected_artefacts(channels)
    sizes = np.where(artefacts[:, 0] < Artefact.OFFSET, UNCALIBRATED * sizes, sizes)
    nuisance = np.concatenate([np.full(len(stack.terms), UNCALIBRATED), sizes])
    covariance = Spread.expected(stack.materials[stack.unknown], process, nuisance).covariance
    mean = np.zeros(len(covariance))
    mean[: len(stack.unknown)] = stack.thickness_nm[stack.unknown]
    low, high = stack.table_nm[[0, -1]]
    [fringe_nm] = stack.fringes_nm(stack.thickness_nm, stack.table_nm[:1])
    count = int(np.clip(ROWS_A_FRINGE * (high - low) / fringe_nm, MIN_WAVELENGTHS, MAX_WAVELENGTHS))
    wavelength_nm = np.unique(np.linspace(low, high, count))
    return Variation(stack, artefacts, mean, covariance, wavelength_nm, np.full(len(wavelength_nm), NOISE))
