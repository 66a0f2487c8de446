"""A laser microscope with a stepping stage. Its default noise figures are assumptions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import fft

from fabinspect.arrays import Array, Map
from fabinspect.inspectors.frames.optics import Optics
from fabinspect.inspectors.frames.reading import Frame
from fabinspect.inspectors.frames.simulator.wafer import Feature, Grid, Pattern, reflectance

WHITE = 4095
MEAN_COUNTS = 2000
MARGIN_PERIODS = 6  # of wafer around the scan, so that its periodic spectrum wraps nothing into view
CARRIER_PER_PX = (0.19, 0.23)  # of the off-axis fringes, down and across


@dataclass(frozen=True)
class Microscope:
    optics: Optics
    step_px: float = 28
    height_px: int = 1024
    width_px: int = 1344
    frames: int = 16
    step_jitter: float = 2 / 28  # sigma over the step, clipped at two sigmas (Purandare et al.)
    drift_px: float = 0  # across the scan, each step
    flicker: float = 0.02
    fixed_speckle: float = 0.08
    stray_share: float = 0.5  # of the fixed speckle: stray light adds to the field, the rest scales it
    frame_speckle: float = 0.005
    pixel_gain: float = 0.01
    electrons: float = 9000
    read_noise_electrons: float = 8

    @property
    def length_px(self) -> float:
        """Of the wafer that a scan sees."""
        return self.width_px + (self.frames - 1) * self.step_px

    def scan(self, pattern: Pattern, features: Sequence[Feature], rng: Generator) -> Iterator[Frame]:
        """Frames with their numbers and true stage positions."""
        jitter = 1 + self.step_jitter * rng.normal(size=self.frames - 1).clip(-2, 2)
        stage_px = np.concatenate([[0], np.cumsum(self.step_px * jitter)])
        lens = _Lens(self, stage_px[-1])
        wafer = lens.transfer * reflectance(lens.grid, lens.area_px, pattern, features, rng)
        stray = lens.image(lens.speckle(self.fixed_speckle * np.sqrt(self.stray_share), rng))
        beam = 1 + lens.image(lens.speckle(self.fixed_speckle * np.sqrt(1 - self.stray_share), rng))
        gain = 1 + self.pixel_gain * rng.standard_normal(beam.shape, np.float32)
        gain *= np.linspace(0.9, 1.05, self.width_px, dtype=np.float32)  # uneven lighting
        for number, x_px in enumerate(stage_px):
            y_px = number * self.drift_px
            moved = wafer * lens.grid.points(-x_px, -y_px) + lens.speckle(self.frame_speckle, rng)
            field = (1 + self._grating(pattern, x_px, y_px) + lens.image(moved)) * beam + stray
            light = self._intensity(field) * gain * (1 + self.flicker * float(rng.normal()))
            yield Frame(image=self._expose(light, rng), frame=number, stage_x_px=x_px)

    def _grating(self, pattern: Pattern, x_px: float, y_px: float) -> NDArray[np.complex64]:
        def wave(period_nm: float, start_px: float, length_px: int) -> Array:
            phase = 2 * np.pi * self.optics.pixel_nm / period_nm * (start_px + np.arange(length_px))
            return np.cos(phase).astype(np.float32)

        def passed(fy: float) -> np.complex64:
            fx = self.optics.pixel_nm / pattern.grating_period_nm
            transfer = self.optics.transfer(np.array([fy]), np.array([fx]))[0, 0]
            return np.complex64(pattern.grating_contrast * transfer)

        down: Array = np.full(1, passed(0))
        if pattern.cell_height_nm:
            cells = wave(pattern.cell_height_nm, y_px, self.height_px)
            down = down + passed(self.optics.pixel_nm / pattern.cell_height_nm) * cells
        return np.outer(down, wave(pattern.grating_period_nm, x_px, self.width_px))

    def _intensity(self, field: NDArray[np.complex64]) -> Map:
        if self.optics.mode == "bright-field":
            return field.real**2 + field.imag**2
        down, across = (
            np.exp(2j * np.pi * carrier * np.arange(length))
            for carrier, length in zip(CARRIER_PER_PX, field.shape, strict=True)
        )
        return np.asarray(np.abs(field + np.outer(down, across)) ** 2 / 3, np.float32)

    def _expose(self, light: Map, rng: Generator) -> NDArray[np.uint16]:
        electrons = light * self.electrons
        noise = np.sqrt(electrons + self.read_noise_electrons**2)
        electrons += noise * rng.standard_normal(light.shape, np.float32)
        return np.asarray(np.rint(electrons * (MEAN_COUNTS / self.electrons)).clip(0, WHITE), np.uint16)


class _Lens:
    """The frequencies that pass the pupil, and the way from them to the camera."""

    def __init__(self, microscope: Microscope, travel_px: float) -> None:
        optics = microscope.optics
        self.frame = (microscope.height_px, microscope.width_px)
        margin = MARGIN_PERIODS / optics.cutoff_per_px
        drift = abs(microscope.drift_px) * microscope.frames
        self.shape = [
            fft.next_fast_len(int(length + margin))
            for length in (self.frame[0] + drift, self.frame[1] + travel_px)
        ]
        self.area_px = self.shape[0] * self.shape[1]
        band = min(optics.cutoff_per_px * (1 + 6 * optics.pupil_edge), 0.49)
        self.rows, self.columns = (np.arange(-int(band * n), int(band * n) + 1) for n in self.shape)
        self.grid = Grid(self.rows / self.shape[0], self.columns / self.shape[1], optics.pixel_nm)
        self.transfer = optics.transfer(self.grid.fy, self.grid.fx)
        self._speckle = self.transfer * (self.area_px / 2 / np.linalg.norm(self.transfer))

    def speckle(self, contrast: float, rng: Generator) -> Array:
        """The spectrum of a random field that moves the intensity by `contrast`, rms."""
        noise = rng.standard_normal((*self.transfer.shape, 2), np.float32).view(np.complex64)[..., 0]
        return np.asarray(contrast * self._speckle * noise)

    def image(self, spectrum: Array) -> NDArray[np.complex64]:
        wide = np.zeros((len(self.rows), self.shape[1]), np.complex64)
        wide[:, self.columns] = spectrum
        tall = np.zeros((self.shape[0], self.frame[1]), np.complex64)
        tall[self.rows] = fft.ifft(wide)[:, : self.frame[1]]
        return np.asarray(fft.ifft(tall, axis=0, overwrite_x=True)[: self.frame[0]])
