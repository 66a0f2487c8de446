"""The optics, plus the small errors of an instrument that differ from one measurement to the next."""

from enum import IntEnum

import numpy as np

from fabinspect.arrays import Array
from fabinspect.inspectors.film.light.optics import Grid, Optics
from fabinspect.inspectors.film.light.stack import Stack


class Artefact(IntEnum):
    """What each one adds is a cosine over the recipe's wavelengths, times something of the signal."""

    GAIN = 0  # the signal itself
    SHIFT = 1  # its slope, per nm
    BLUR = 2  # its curvature, per nm^2
    OFFSET = 3  # one, in the first channel; the next two numbers are the other channels


class Measurement:
    """Its parameters are the stack's first `optical` ones, and then one for each artefacts[kind, order]."""

    def __init__(self, stack: Stack, grid: Grid, optical: int, artefacts: Array) -> None:
        self.optics, self.grid, self.optical = Optics(stack, grid), grid, optical
        self._kinds, orders = artefacts.T
        position = (grid.wavelength_nm - stack.table_nm[0]) / (np.ptp(stack.table_nm) or 1)
        self._cosines = np.cos(np.pi * np.outer(orders, position)).astype(np.float32)
        gaps_nm = np.diff(grid.wavelength_nm)
        self._per_gap = np.where((gaps_nm > 0) & (np.diff(grid.angle_deg) == 0), 1 / gaps_nm.clip(1e-3), 0)
        self._ones = np.eye(grid.channels)[..., np.newaxis] * np.ones(len(position))

    def signal(self, x: Array) -> Array:
        ideal = self.optics.signal(x[: self.optical])
        return self._spoil(ideal, self._carriers(ideal), x)

    def linearise(self, x: Array) -> tuple[Array, Array]:
        """The slopes by the stack's remaining terms, which are held at zero, come last."""
        count = len(self._kinds)
        ideal, slopes = self.optics.linearise(x[: self.optical], spare=count)
        carriers = self._carriers(ideal)
        slopes[self.optical + count :] = slopes[self.optical : len(slopes) - count]
        slopes[self.optical :][:count] = carriers[self._kinds] * self._cosines[:, np.newaxis]
        return self._spoil(ideal, carriers, x), slopes

    def _carriers(self, ideal: Array) -> Array:
        """What each kind of artefact multiplies, as [kind, channel, row]."""
        between = np.zeros((len(ideal), ideal.shape[1] + 1))
        between[:, 1:-1] = np.diff(ideal) * self._per_gap
        slope = (between[:, 1:] + between[:, :-1]) / 2
        curvature = np.diff(between) * np.sqrt(np.append(self._per_gap, 0) * np.append(0, self._per_gap))
        return np.array([ideal, slope, curvature, *self._ones], np.float32)

    def _spoil(self, ideal: Array, carriers: Array, x: Array) -> Array:
        is_of = self._kinds == np.arange(len(carriers))[:, np.newaxis]
        strengths = (is_of * x[self.optical :]).astype(np.float32) @ self._cosines
        spoiled: Array = ideal + np.einsum("kr,kcr->cr", strengths, carriers)
        return spoiled
