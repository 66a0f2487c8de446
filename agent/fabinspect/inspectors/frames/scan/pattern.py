"""Removing the wafer's own periodic pattern from its images."""

import numpy as np
from scipy import fft, ndimage

from fabinspect.arrays import Array, Map
from fabinspect.inspectors.frames.robust import TINY, clipped, spread

MAX_HARMONICS = 8
HARMONIC_COLUMNS = 48  # at least, in which they are sought
PROMINENCE = 3  # of a harmonic's power over its neighbours'
PADDING = 16  # places a harmonic finely enough that its phase holds over the frame's height
SEAM_SIGMAS = 6  # of the columns' means
# The least seam, in a cell's noise, by the number of views. With few, a flaw at one frame's edge is
# no different; and a fainter line than the last would only tip noise over the threshold.
SEAM_NOISES = np.array([np.inf, np.inf, np.inf, 12, 12, 3])
SEAM_REACH = 3  # cells


def without_pattern(wafer: Map) -> Map:
    """Each column less its mean and the pattern's harmonics down it.

    Fitting each column by itself needs no period along the scan, where uneven steps and the ends
    of the mosaic change the pattern's strength.
    """
    waves = _waves(wafer)
    fit = np.linalg.pinv(waves)
    # Huber's regression from each column's median, so that dust does not stripe its column.
    amounts = np.zeros((len(fit), wafer.shape[1]), np.float32)
    amounts[0] = np.sort(wafer.T)[:, len(wafer) // 2]
    for _ in range(4):
        amounts += fit @ clipped(wafer - waves @ amounts, 2.5)
    return np.asarray(wafer - waves @ amounts, np.float32)


def roughly_without_pattern(images: Map) -> Map:
    """By plain least squares, for statistics that a stripe under dust does not harm. One image or several."""
    waves = _waves(images if images.ndim == 2 else np.hstack([*images[:, :, :: len(images)]]))
    return np.asarray(images - waves @ (np.linalg.pinv(waves) @ images))


def _waves(wafer: Map) -> Map:
    phases = 2 * np.pi * np.outer(np.arange(len(wafer)), _harmonics(wafer))
    return np.column_stack([np.ones(len(wafer)), np.cos(phases), np.sin(phases)]).astype(np.float32)


def _harmonics(wafer: Map) -> Array:
    """Frequencies down the columns that most columns share, in cycles a cell."""
    height = len(wafer)
    columns = wafer[:, :: max(1, wafer.shape[1] // HARMONIC_COLUMNS)]
    tapered = (columns - columns.mean(axis=0)) * np.hanning(height).astype(np.float32)[:, None]
    power = np.abs(fft.rfft(tapered.T, PADDING * height)) ** 2
    # The trimmed mean ignores the few columns with dust, yet keeps a pattern that is zero in some.
    typical = np.sort(power, axis=0)[: len(power) * 4 // 5].mean(axis=0)
    floor = ndimage.median_filter(typical[::PADDING], 15, mode="mirror").repeat(PADDING)[: len(typical)]
    is_peak = (typical == ndimage.maximum_filter1d(typical, 3 * PADDING)) & (typical > PROMINENCE * floor)
    peaks = np.flatnonzero(is_peak[2 * PADDING :]) + 2 * PADDING
    return np.asarray(peaks[np.argsort(-typical[peaks])[:MAX_HARMONICS]] / (PADDING * height))


def upright_seams(profile: Map, views: Map, noise: float) -> Map:
    """What stands out of the columns' levels once the lines of their spectrum are gone.

    Removing the pattern takes an even, upright seam with it. This is what to put back.
    """
    spectrum = fft.rfft(profile - np.median(profile))
    size = np.abs(spectrum)
    limit = 2 * ndimage.median_filter(size, 21, mode="mirror") + TINY
    aperiodic = fft.irfft(spectrum * limit / np.maximum(size, limit), len(profile))
    least = noise * SEAM_NOISES.take(views.astype(int), mode="clip")
    stands_out = abs(aperiodic) > np.maximum(SEAM_SIGMAS * spread(aperiodic), least)
    return np.asarray(aperiodic * ndimage.binary_dilation(stands_out, iterations=SEAM_REACH), np.float32)
