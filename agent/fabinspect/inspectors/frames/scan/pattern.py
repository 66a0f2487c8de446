"""Removing the wafer's own periodic pattern from a mosaic."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from fabinspect.inspectors.frames.arrays import Map
from fabinspect.inspectors.frames.robust import TINY, clipped, spread

MAX_HARMONICS = 8
PROMINENCE = 3  # of a harmonic's power over its neighbours'
PADDING = 16  # places a harmonic finely enough that its phase holds over the frame's height
SEAM_SIGMAS = 6
SEAM_REACH = 3  # cells
SEAM_VIEWS = 3


def without_pattern(wafer: Map, views: Map) -> Map:
    """Each column less its mean and the pattern's harmonics down it. Upright seams stay.

    Fitting each column by itself needs no period along the scan, where uneven steps and the ends
    of the mosaic change the pattern's strength.
    """
    phases = 2 * np.pi * np.outer(np.arange(len(wafer)), _harmonics(wafer))
    waves = np.column_stack([np.ones(len(wafer)), np.cos(phases), np.sin(phases)]).astype(np.float32)
    fit = np.linalg.pinv(waves)
    amounts = fit @ wafer
    for _ in range(4):  # Huber's regression, so that dust does not stripe its column
        amounts += fit @ clipped(wafer - waves @ amounts, 2.5)
    seams = _upright_seams(amounts[0]) * (views >= SEAM_VIEWS)
    return np.asarray(wafer - waves @ amounts + seams, np.float32)


def _harmonics(wafer: Map) -> NDArray[Any]:
    """Frequencies down the columns that most columns share, in cycles a cell."""
    height = len(wafer)
    columns = wafer[:, :: max(1, wafer.shape[1] // 96)]
    tapered = (columns - columns.mean(axis=0)) * np.hanning(height).astype(np.float32)[:, None]
    power = np.abs(fft.rfft(tapered.T, PADDING * height)) ** 2
    # The trimmed mean ignores the few columns with dust, yet keeps a pattern that is zero in some.
    typical = np.sort(power, axis=0)[: len(power) * 4 // 5].mean(axis=0)
    floor = ndimage.median_filter(typical[::PADDING], 15, mode="mirror").repeat(PADDING)[: len(typical)]
    is_peak = (typical == ndimage.maximum_filter1d(typical, 3 * PADDING)) & (typical > PROMINENCE * floor)
    peaks = np.flatnonzero(is_peak[2 * PADDING :]) + 2 * PADDING
    return np.asarray(peaks[np.argsort(-typical[peaks])[:MAX_HARMONICS]] / (PADDING * height))


def _upright_seams(profile: Map) -> NDArray[Any]:
    """What stands out of the columns' means once the lines of their spectrum are gone."""
    spectrum = fft.rfft(profile - np.median(profile))
    size = np.abs(spectrum)
    limit = 2 * ndimage.median_filter(size, 21, mode="mirror") + TINY
    aperiodic = fft.irfft(spectrum * limit / np.maximum(size, limit), len(profile))
    stands_out = abs(aperiodic) > SEAM_SIGMAS * spread(aperiodic)
    return np.asarray(aperiodic * ndimage.binary_dilation(stands_out, iterations=SEAM_REACH))
