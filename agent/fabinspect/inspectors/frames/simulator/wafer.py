"""A patterned wafer and what may lie on it, as the spectrum of its reflectance.

Every feature is far smaller than a pixel or has a closed-form spectrum, so nothing is rasterised.
Positions are in pixels of the first frame.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from pydantic import Field, field_validator
from scipy.special import j1

from fabinspect.arrays import Array
from fabinspect.strict import Strict

Shape = Literal["parallel", "perpendicular", "H"]
Spectrum = NDArray[np.complex128]

H_FLARE_NM = 27.5  # how much an H's width varies along its length (Purandare et al., appendix B)


class Pattern(Strict):
    """The lines on the wafer, and how a bridge between them scatters. Lengths are across the gap."""

    contrast: float = -0.4  # of a line's reflectance against the mean
    pitch_nm: float = Field(110, gt=0)
    roughness_nm: float = Field(1.5, ge=0, le=50)  # sigma of a line's edge
    correlation_nm: float = Field(25, gt=0)
    grating_period_nm: float = Field(438.2, gt=0)  # the part of the pattern that the lens may resolve
    grating_contrast: float = Field(0.04, ge=0, le=1)
    cell_height_nm: float | None = Field(None, gt=0)  # its period across the scan, if it has one
    parallel_length_nm: float = Field(100, gt=0)
    perpendicular_length_nm: float = Field(64, gt=0)
    perpendicular_strength: float = Field(0.7, gt=0)  # polarisation makes it scatter less, and later
    perpendicular_phase_deg: float = 60

    @field_validator("contrast")
    @classmethod
    def _can_be_seen(cls, contrast: float) -> float:
        if not 0.01 <= abs(contrast) <= 2:
            raise ValueError("its size must be from 0.01 to 2, negative where a bridge looks dark")
        return contrast


@dataclass(frozen=True)
class Grid:
    """Spatial frequencies in cycles a pixel."""

    fy: Array
    fx: Array
    pixel_nm: float

    def points(self, x_px: Any, y_px: Any, weights: Any = 1.0) -> Spectrum:
        down = np.exp(-2j * np.pi * np.outer(self.fy, y_px))
        return np.asarray((down * weights) @ np.exp(-2j * np.pi * np.outer(x_px, self.fx)))

    def rectangle(self, x_nm: float, y_nm: float) -> Array:
        x, y = x_nm / self.pixel_nm, y_nm / self.pixel_nm
        return np.outer(y * np.sinc(y * self.fy), x * np.sinc(x * self.fx))


@dataclass(frozen=True)
class Bridge:
    x_px: float
    y_px: float
    shape: Shape
    width_nm: float
    gain: complex = 1  # how this one differs from its shape's usual strength and phase

    def spectrum(self, grid: Grid, pattern: Pattern) -> Spectrum:
        length = pattern.parallel_length_nm
        form = grid.rectangle(length, self.width_nm)
        if self.shape == "H":
            flared = self.width_nm + H_FLARE_NM
            waist = grid.rectangle(length / 2, flared) - grid.rectangle(length / 2, self.width_nm)
            form = grid.rectangle(length, flared) - waist
        elif self.shape == "perpendicular":
            scattering = pattern.perpendicular_strength * np.exp(
                1j * np.radians(pattern.perpendicular_phase_deg)
            )
            form = scattering * grid.rectangle(self.width_nm, pattern.perpendicular_length_nm)
        return np.asarray(self.gain * pattern.contrast * form * grid.points(self.x_px, self.y_px))


@dataclass(frozen=True)
class Particle:
    x_px: float
    y_px: float
    diameter_nm: float
    contrast: complex

    def spectrum(self, grid: Grid, pattern: Pattern) -> Spectrum:
        radius = self.diameter_nm / 2 / grid.pixel_nm
        turn = 2 * np.pi * radius * np.hypot(grid.fy[:, None], grid.fx) + 1e-9
        disc = np.pi * radius**2 * 2 * j1(turn) / turn
        return np.asarray(self.contrast * disc * grid.points(self.x_px, self.y_px))


@dataclass(frozen=True)
class Seam:
    """Where two fields of an e-beam writer meet badly: a line of missing or extra area."""

    x_px: Array  # points along it, one pixel apart
    y_px: Array
    width_nm: Array  # at each point; complex, to carry its scattering phase

    def spectrum(self, grid: Grid, pattern: Pattern) -> Spectrum:
        return grid.points(self.x_px, self.y_px, pattern.contrast * self.width_nm / grid.pixel_nm)


Feature = Bridge | Particle | Seam


def reflectance(
    grid: Grid, area_px: int, pattern: Pattern, features: Sequence[Feature], rng: Generator
) -> Spectrum:
    """Roughness and features. The mean and the grating are single lines, which the microscope adds."""
    # Two edges a pitch, each with the spectral density 2 sigma^2 xi, act as white noise of area.
    density_nm2 = 2 * pattern.roughness_nm**2 * pattern.correlation_nm * 2 / pattern.pitch_nm
    spectrum = pattern.contrast * np.sqrt(density_nm2 * area_px) / grid.pixel_nm * _real_noise(grid, rng)
    for feature in features:
        spectrum += feature.spectrum(grid, pattern)
    return np.asarray(spectrum)


def _real_noise(grid: Grid, rng: Generator) -> Spectrum:
    """The spectrum of real white noise, on a grid that is symmetric about zero."""
    noise = rng.normal(size=(len(grid.fy), len(grid.fx), 2)) @ np.array([1, 1j])
    return np.asarray((noise + noise[::-1, ::-1].conj()) / 2)


def random_particle(x_px: float, y_px: float, rng: Generator) -> Particle:
    """Dust of 60 to 600 nm, of any scattering phase."""
    diameter_nm = np.exp(rng.uniform(np.log(60), np.log(600)))
    return Particle(x_px, y_px, diameter_nm, rng.uniform(0.3, 1) * np.exp(2j * np.pi * rng.random()))


def random_seam(x_px: float, height_px: int, pixel_nm: float, rng: Generator) -> Seam:
    """A seam across the scan: upright or tilted, whole or partial, even or ragged, 3 to 40 nm wide."""
    tilt = rng.choice([0, 0.03, 0.4]) * rng.normal()
    length = height_px * rng.choice([1.1, 1.1, rng.uniform(0.3, 0.8)])
    along = np.arange(-length / 2, length / 2)
    knots = np.linspace(along[0], along[-1], int(length * pixel_nm / rng.uniform(100, 1500)) + 2)
    raggedness = 1 + rng.choice([0, 0.3, 1]) * np.interp(along, knots, rng.normal(size=len(knots)))
    phase = rng.choice([0, 0, np.pi, 2 * np.pi * rng.random()])
    width_nm = np.exp(rng.uniform(np.log(3), np.log(40)) + 1j * phase) * raggedness
    return Seam(x_px + along * np.sin(tilt), height_px / 2 + along * np.cos(tilt), width_nm)
