"""Intensity from the off-axis fringes of a diffraction phase microscope."""

import numpy as np
from scipy import fft

from fabinspect.arrays import Map
from fabinspect.errors import InputError

MIN_VISIBILITY = 0.2  # the fringes' amplitude over the frame's standard deviation
SIDEBAND = (1.15, 1.6)  # radii in cutoffs, between which it fades out


def demodulate(hologram: Map, binning: int, cutoff_per_px: float) -> Map:
    """|E|^2 in squares of `binning` pixels, from the sideband around the strongest carrier."""
    fringes = hologram - hologram.mean()
    down, across = (
        np.exp(-2j * np.pi * frequency * np.arange(side)).astype(np.complex64)
        for frequency, side in zip(_carrier(fringes, cutoff_per_px), fringes.shape, strict=True)
    )
    spectrum = fft.fft2(fringes * down[:, None] * across, overwrite_x=True)
    rows, columns = (np.rint(fft.fftfreq(n // binning) * (n // binning)).astype(int) for n in fringes.shape)
    fy, fx = rows[:, None] / fringes.shape[0], columns / fringes.shape[1]
    # The same mean over a square, about the same centre, that binning a bright-field frame takes.
    square = np.sinc(binning * fy) * np.sinc(binning * fx) * np.exp(1j * np.pi * (binning - 1) * (fy + fx))
    window = np.interp(np.hypot(fy, fx) / cutoff_per_px, SIDEBAND, (1, 0))
    return np.asarray(np.abs(fft.ifft2(spectrum[np.ix_(rows, columns)] * square * window)) ** 2, np.float32)


def _carrier(fringes: Map, cutoff_per_px: float) -> tuple[float, float]:
    """In cycles a pixel, down and across. What is left of a bin would ring at the frame's edges."""
    height, width = fringes.shape
    spectrum = fft.rfft2(fringes)
    # The object's own intensity fills twice the cutoff, so the carrier must lie beyond that.
    beyond = fft.fftfreq(height)[:, None] ** 2 + fft.rfftfreq(width) ** 2 > (2 * cutoff_per_px) ** 2
    row, column = np.unravel_index((np.abs(spectrum) * beyond).argmax(), spectrum.shape)
    if 2 * abs(spectrum[row, column]) <= MIN_VISIBILITY * fringes.std() * fringes.size:
        raise InputError("shows no fringes, but the model's optics.mode is interferometric")

    def between_bins(line: Map, peak: np.intp) -> float:
        """Jacobsen's estimator."""
        before, at, after = line.take(peak + np.arange(-1, 2), mode="wrap")
        return float(peak + np.clip(((before - after) / (2 * at - before - after)).real, -0.5, 0.5))

    return between_bins(spectrum[:, column], row) / height, between_bins(spectrum[row], column) / width
