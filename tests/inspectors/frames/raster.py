"""A second microscope that shares no code with the product's: a raster, imaged a frame at a time.

Its pupil is hard, its frames wrap around at their edges, and its dust and seams are of its own kinds.
"""

import numpy as np
from scipy import fft, ndimage

PIXEL_NM = 31.3
AREA_TO_FIELD = -0.4 / PIXEL_NM**2


def raster_scan(seed, bridges=(), *, dust=0, seams=0, shape=(192, 512), frames=16):
    """`bridges` are parallel, each (x_px, y_px, width_nm) at whole pixels."""
    rng = np.random.default_rng(seed)
    height, width = shape
    stage = np.concatenate([[0], np.cumsum(rng.normal(28, 2, frames - 1).clip(24, 32))])
    length = fft.next_fast_len(int(width + stage[-1]) + 8)
    wafer = AREA_TO_FIELD * 45 * rng.standard_normal((height, length)) + 0j
    wafer += 0.04 * np.cos(2 * np.pi * np.arange(length) / 14)
    for x_px, y_px, width_nm in bridges:
        wafer[y_px, x_px - 1 : x_px + 2] += AREA_TO_FIELD * 100 * width_nm / 3
    ys, xs = np.ogrid[:height, :length]
    for _ in range(dust):
        squares = (xs - rng.uniform(0, length)) ** 2 + (ys - rng.uniform(0, height)) ** 2
        wafer += rng.uniform(0.4, 1) * np.exp(2j * np.pi * rng.random() - squares / rng.uniform(2, 6) ** 2)
    for _ in range(seams):
        ragged = 1 + 5 * ndimage.gaussian_filter1d(rng.standard_normal(height), 6)
        wafer[:, rng.integers(length)] += AREA_TO_FIELD * PIXEL_NM * rng.uniform(5, 30) * ragged

    sine = 405 / PIXEL_NM * np.hypot(fft.fftfreq(height)[:, None], fft.fftfreq(width))
    pupil = (sine < 0.9) * np.exp(2j * np.pi * 150 / 405 * (np.sqrt(1 - np.minimum(sine, 1) ** 2) - 1))

    def speckle(contrast):
        pattern = fft.irfft2(fft.rfft2(rng.standard_normal(shape)) * (sine < 0.9)[:, : width // 2 + 1], shape)
        return 1 + contrast * pattern / pattern.std()

    fixed, spectrum = speckle(0.08) * rng.normal(1, 0.01, shape), fft.fft(wafer.astype(np.complex64))
    for x_px in stage:
        seen = fft.ifft(spectrum * np.exp(2j * np.pi * fft.fftfreq(length) * x_px))[:, :width]
        light = abs(fft.ifft2(fft.fft2(1 + seen) * pupil)) ** 2 * fixed * speckle(0.005) * rng.normal(1, 0.02)
        yield ((rng.poisson(9000 * light) + rng.normal(0, 8, shape)) / 4.4).clip(0, 4095).astype(np.uint16)
