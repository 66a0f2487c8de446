"""Scalar, coherent imaging of a thin wafer pattern."""

import math
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from fabinspect.arrays import Array
from fabinspect.strict import Strict

SAMPLES_PER_PERIOD = 3.4  # binning keeps this many across the finest period that the lens passes


class Optics(Strict):
    wavelength_nm: float = Field(ge=10, le=20_000)
    numerical_aperture: float = Field(ge=0.01, lt=1)
    pixel_nm: float = Field(ge=1)  # on the wafer
    defocus_nm: float = 0
    mode: Literal["bright-field", "interferometric"] = "bright-field"
    pupil_edge: float = Field(0.04, gt=0, le=0.5)  # how softly the pupil ends, as a share of its radius

    @property
    def cutoff_per_px(self) -> float:
        """The highest spatial frequency that the lens passes, in cycles a pixel."""
        return self.numerical_aperture / self.wavelength_nm * self.pixel_nm

    @property
    def binning(self) -> int:
        """Camera pixels a side of one cell: the coarsest grid that loses nothing of the image."""
        return max(1, int(1 / (SAMPLES_PER_PERIOD * self.cutoff_per_px)))

    def binned(self) -> "Optics":
        """The same lens before a bright-field camera whose pixels are the cells."""
        return self.model_copy(update={"pixel_nm": self.pixel_nm * self.binning, "mode": "bright-field"})

    def transfer(self, fy: Array, fx: Array) -> NDArray[np.complex128]:
        """The lens and the pixel's area, on a grid of cycles a pixel."""
        lens = self.pupil(np.hypot(fy[:, None], fx) / self.cutoff_per_px, self.defocus_nm)
        return np.asarray(lens * np.sinc(fy)[:, None] * np.sinc(fx))

    def pupil(self, radius: Array, defocus_nm: Array | float) -> NDArray[np.complex128]:
        """What the lens passes of a wave at `radius` cutoffs, with defocus by the angular spectrum."""
        opening = (1 - np.tanh((radius - 1) / (2 * self.pupil_edge))) / 2
        cosine = np.sqrt(np.maximum(1 - (self.numerical_aperture * radius) ** 2, 0))
        return np.asarray(opening * np.exp(2j * np.pi * defocus_nm / self.wavelength_nm * (cosine - 1)))

    @property
    def depth_nm(self) -> float:
        """Rayleigh's depth of focus: the defocus that delays the pupil's rim by a quarter wave."""
        return self.wavelength_nm / 4 / (1 - math.sqrt(1 - self.numerical_aperture**2))
