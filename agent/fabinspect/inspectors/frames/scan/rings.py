"""The power spectra of a mosaic, averaged in rings."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import fft

from fabinspect.arrays import Array, Map
from fabinspect.inspectors.frames.robust import TINY, clipped
from fabinspect.inspectors.frames.scan.stitching import Mosaic

RINGS = 32
SECTORS = 2  # of a ring: nearer to the scan's direction, and nearer across it
BAND_ROWS = 64  # at least
MAX_COLUMNS = 384
LOST_TO_CAMERA = 0.25  # of the wafer's power at a frequency, beyond which that frequency is left out


class Spectra(NamedTuple):
    """Arrays are [sector, ring]. A white image of variance 1 has a power of 1 in each."""

    wafer: Array  # the mosaic: roughness, and what is left of the frames' noise
    counts: Array  # of the frequencies in it
    frame: Array  # the noise of a single frame
    views: float  # that the mosaic averages


def by_band(mosaic: Mosaic, wafer: Map, reach: float) -> list[Spectra]:
    """Of each band of rows, out to `reach` cycles a cell. `wafer` is the mosaic's without its pattern."""
    seen = mosaic.well_seen
    powers, counts = _rings(wafer[:, seen], mosaic.travels, reach)
    noises, _ = _rings(mosaic.noise, mosaic.travels, reach)
    views = float(1 / np.mean(1 / mosaic.views[seen]))
    return [Spectra(power, counts, noise, views) for power, noise in zip(powers, noises, strict=True)]


def pooled(bands: Sequence[Spectra]) -> Spectra:
    wafer, counts, frame, views = (np.mean(part, axis=0) for part in zip(*bands, strict=True))
    return Spectra(wafer, counts * len(bands), frame, views)


def _rings(image: Map, travels: Array, reach: float) -> tuple[Array, Array]:
    """The mean power [band, sector, ring], and the counts. An empty ring takes its neighbours' power."""
    bands = max(1, len(image) // BAND_ROWS)
    height, width = len(image) // bands, fft.prev_fast_len(min(image.shape[1], MAX_COLUMNS), real=True)
    start = (image.shape[1] - width) // 2
    parts = clipped(image[: bands * height, start : start + width], 4).reshape(bands, height, width)
    taper = np.outer(_taper(height), _taper(width))

    fy, fx = abs(fft.fftfreq(height))[:, None], fft.rfftfreq(width)
    # The pattern took what is even across the scan, and the camera's part what repeats at every step.
    repeats = abs(np.exp(2j * np.pi * np.outer(fx, travels)).mean(axis=1)) ** 2
    ring = (np.sqrt(fy**2 + fx**2) * (RINGS / reach)).astype(int)
    kept = (ring < RINGS) & (fy > 1.5 / height) & (repeats < LOST_TO_CAMERA)
    bins = (ring + RINGS * (fy > fx))[kept]
    counts = np.bincount(bins, minlength=SECTORS * RINGS).reshape(SECTORS, RINGS)
    powers = abs(fft.rfft2(parts * taper)[:, kept]) ** 2 / np.vdot(taper, taper)
    sums = np.array([np.bincount(bins, power, counts.size) for power in powers]).reshape(bands, *counts.shape)
    nearness = (1 + abs(np.subtract.outer(range(RINGS), range(RINGS)))) ** -4.0
    nearby = sums @ nearness / (counts @ nearness + TINY)
    return np.where(counts, sums / np.maximum(counts, 1), nearby), counts


def _taper(length: int) -> Map:
    """Tukey's window, which fades an eighth at each end."""
    rise = 4 * (1 - abs(np.linspace(-1, 1, length, dtype=np.float32)))
    return np.asarray(np.sin(np.pi / 2 * rise.clip(max=1)) ** 2)
