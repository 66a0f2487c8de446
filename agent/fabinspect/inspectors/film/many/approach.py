"""Finding the right fringe of a thick stack from afar: scan its phase, then fit long wavelengths first."""

from dataclasses import replace

import numpy as np

from fabinspect.arrays import Array
from fabinspect.inspectors.film.few.library import scattered_rows
from fabinspect.inspectors.film.fit import Prior, fit
from fabinspect.inspectors.film.light.optics import Grid, Optics
from fabinspect.inspectors.film.many.artefacts import Measurement

SCAN_STEPS_A_FRINGE = 12
# At each stage: the share of the longest wavelength down to which rows count, and their assumed noise.
STAGES = ((0.6, 0.1), (0.45, 0.05), (0.35, 0.05), (0, 0.05), (0, 0.01))
TOLERANCE = 20


def rows_above(grid: Grid, share: float) -> Array:
    return np.flatnonzero(grid.wavelength_nm >= share * grid.wavelength_nm.max())


def scan_phase(model: Measurement, signal: Array, start: Array, swing: Array) -> Array:
    """The best of the points from `start - swing` to `start + swing`, at long wavelengths."""
    rows = rows_above(model.grid, STAGES[0][0])
    rows = rows[scattered_rows(len(rows))]
    stack = model.optics.stack
    sharp = stack.imperfections.model_copy(update={"bandwidth_nm": 0})
    optics = Optics(replace(stack, imperfections=sharp), model.grid.take(rows))
    layers = len(stack.unknown)
    path_nm = 2 * (
        swing[:layers].sum() * stack.index.real[stack.materials[:-1], -1].max()
        + start[:layers] @ swing[layers : 2 * layers]
    )
    steps = 5 + int(SCAN_STEPS_A_FRINGE * path_nm / model.grid.wavelength_nm[rows].min())
    trials = start + np.outer(np.linspace(-1, 1, 2 * steps + 1), swing)
    misses = [np.square(optics.signal(x[: model.optical]) - signal[:, rows]).sum() for x in trials]
    best: Array = trials[np.argmin(misses)]
    return best


def approach(model: Measurement, signal: Array, start: Array, swing: Array, prior: Prior) -> Array:
    x = scan_phase(model, signal, start, swing)
    for share, noise in STAGES:
        weight = np.zeros(signal.shape[1], np.float32)
        weight[rows_above(model.grid, share)] = 1 / noise
        x = fit(model, signal, weight, x, prior, 2, TOLERANCE).x
    return x
