"""Intensity from the off-axis fringes of a diffraction phase microscope."""

import numpy as np
from scipy import fft

from fabinspect.errors import InputError
from fabinspect.inspectors.frames.arrays import Map

MIN_VISIBILITY = 0.05  # of the fringes, below which there are none to read
SIDEBAND = 1.25  # its radius in cutoffs, with room for a soft pupil edge


def demodulate(hologram: Map, binning: int, cutoff_per_px: float) -> Map:
    """|E|^2 in squares of `binning` pixels, from the sideband around the strongest carrier."""
    height, width = hologram.shape
    spectrum = fft.fft2(hologram - hologram.mean())
    fy, fx = fft.fftfreq(height), fft.fftfreq(width)[: width // 2]
    # The object's own intensity fills twice the cutoff, so the carrier must lie beyond that.
    beyond = np.abs(spectrum[:, : width // 2]) * (fy[:, None] ** 2 + fx**2 > (2 * cutoff_per_px) ** 2)
    row, column = np.unravel_index(beyond.argmax(), beyond.shape)
    if 2 * beyond[row, column] <= MIN_VISIBILITY * hologram.std() * hologram.size:
        raise InputError("shows no fringes, but the model's optics.mode is interferometric")
    rows, columns = (np.rint(fft.fftfreq(n // binning) * (n // binning)).astype(int) for n in (height, width))
    fy, fx = rows[:, None] / height, columns / width
    # The same mean over a square, about the same centre, that binning a bright-field frame takes.
    square = np.sinc(binning * fy) * np.sinc(binning * fx) * np.exp(1j * np.pi * (binning - 1) * (fy + fx))
    sideband = spectrum[np.ix_((row + rows) % height, (column + columns) % width)]
    field = fft.ifft2(sideband * square * (np.hypot(fy, fx) < SIDEBAND * cutoff_per_px))
    return np.asarray(np.abs(field) ** 2, np.float32)
