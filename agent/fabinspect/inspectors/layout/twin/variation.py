"""Stochastic variation: noisy imprints of one solved tile, and how often each place fails."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from fabinspect.arrays import Map
from fabinspect.inspectors.layout.maps import CELL_NM, PIXEL_NM, as_map, blur, refine
from fabinspect.inspectors.layout.twin import filling
from fabinspect.inspectors.layout.twin.chain import Solution
from fabinspect.inspectors.layout.twin.exposure import dose_to_clear
from fabinspect.inspectors.layout.twin.process import Process
from fabinspect.inspectors.layout.twin.sem import with_noise
from fabinspect.inspectors.layout.twin.skeleton import Mask, skeleton

DRAWS = 64  # one bit each of a word
BITS = np.uint64(1) << np.arange(DRAWS, dtype=np.uint64)


def noisy_image(solution: Solution, rng: np.random.Generator) -> Map:
    noise = _shot_noise(solution, rng) + float(_offsets(solution.process, rng)[0])
    return with_noise(solution.image(noise), solution.process.sem, rng)


def failure_rates(solution: Solution, rng: np.random.Generator) -> Map:
    """The share of imprints that have failed by each stage, by class, stage and cell.

    A cell reaches one pixel into its neighbours, so that no failure is split between two.
    """
    process, drawn = solution.process, solution.drawn > 0.5
    lines, spaces = skeleton(drawn), skeleton(~drawn)
    shot, offsets = _shot_noise(solution, rng), _offsets(process, rng)
    slides = rng.integers(shot.size, size=DRAWS)  # each draw reads the one noise map from another place
    reach = np.abs(shot).max() + np.abs(offsets).max()

    def missing(must_print: Mask, margin: Map, sign: int) -> Map:
        at = np.flatnonzero(must_print & (sign * margin < reach))
        noise = shot.take(at[:, None] + slides, mode="wrap") + offsets
        return _rates(at, sign * (margin.take(at)[:, None] + noise) < 0, drawn.shape)

    filled = refine(solution.imprint.filled, filling.GRID_NM)
    dispensed = 1 + process.variation.fill * rng.standard_normal(DRAWS)
    sampled = np.zeros_like(lines)
    sampled[::2, ::2] = True
    at = np.flatnonzero(lines & sampled & (filled * dispensed.min() < process.fill.void_below))
    void = _rates(at, filled.take(at)[:, None] * dispensed < process.fill.void_below, drawn.shape)
    return as_map(
        [
            [missing(spaces, margin, -1) for margin in solution.margins],
            [missing(lines, margin, +1) for margin in solution.margins],
            [np.zeros_like(void), np.zeros_like(void), void],
        ]
    )


def _offsets(process: Process, rng: np.random.Generator) -> Map:
    """What each draw's dose and place on the wafer add to the margin."""
    usable_mm = process.coating.wafer_radius_mm - process.coating.edge_exclusion_mm
    threshold = dose_to_clear(usable_mm * np.sqrt(rng.random(DRAWS)), process)
    dose = 1 + process.variation.dose * rng.standard_normal(DRAWS)
    return as_map(dose_to_clear(0.0, process) - threshold / dose)


def _shot_noise(solution: Solution, rng: np.random.Generator) -> Map:
    variation = solution.process.variation
    noise = blur(rng.standard_normal(solution.drawn.shape, np.float32), variation.correlation_nm)
    return as_map(noise * (variation.shot_noise / noise.std()))


def _rates(at: NDArray[np.intp], failed: Mask, shape: tuple[int, ...]) -> Map:
    y, x = np.unravel_index(at, shape)
    draws = np.zeros((shape[0] // PIXEL_NM, shape[1] // PIXEL_NM), np.uint64)
    np.bitwise_or.at(draws, (y // PIXEL_NM, x // PIXEL_NM), failed @ BITS)
    step = CELL_NM // PIXEL_NM
    cells = sliding_window_view(np.pad(draws, 1), (step + 2, step + 2))[::step, ::step]
    return as_map(np.bitwise_count(np.bitwise_or.reduce(cells, axis=(2, 3))) / DRAWS)
