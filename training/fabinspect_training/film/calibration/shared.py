"""What all wafers share, and calibration finds: optical constants, imperfections, the labels' bias."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from fabinspect.arrays import Array
from fabinspect.inspectors.film.light.optics import Grid, Optics
from fabinspect.inspectors.film.light.stack import Stack
from fabinspect.inspectors.film.settings import FEW_LAYERS

# How far each may be from the recipe's. The widths act through their squares, so those are fitted.
WIDTHS = {"bandwidth_nm": 5.0, "angle_spread_deg": 0.5}
OFFSETS = {"angle_offset_deg": 0.3, "wavelength_offset_nm": 1, "wavelength_stretch": 0.002, "roughness_nm": 2}
FIRST_GUESS = 0.15  # of a width's square, where the recipe gives none
NUDGE = 1e-3
BIAS_NM_MANY, BIAS_NM_FEW = 0.1, 1.0


@dataclass(frozen=True)
class Shared:
    nominal: Stack  # its first `varying` terms differ by wafer, and the rest are calibrated here
    varying: int
    weights: Array  # in standard deviations: those terms, the imperfections, and the patterns of bias

    @classmethod
    def guess(cls, nominal: Stack, varying: int) -> Self:
        widths = [0 if getattr(nominal.imperfections, name) else FIRST_GUESS for name in WIDTHS]
        others = np.zeros(len(OFFSETS) + len(_bias_patterns(nominal)))
        return cls(nominal, varying, np.concatenate([np.zeros(len(nominal.terms) - varying), widths, others]))

    @cached_property
    def stack(self) -> Stack:
        nominal, given = self.nominal, self.nominal.imperfections.model_dump()
        terms, widths, offsets, bias = np.split(
            self.weights, self._first_width + np.cumsum([0, len(WIDTHS), len(OFFSETS)])
        )
        index = nominal.index.copy()
        np.add.at(
            index,
            nominal.term_materials[self.varying :],
            terms[:, np.newaxis] * nominal.terms[self.varying :],
        )
        for (name, size), weight in zip(WIDTHS.items(), widths, strict=True):
            given[name] = float(max(0, given[name] ** 2 + weight * size**2) ** 0.5)
        for (name, size), weight in zip(OFFSETS.items(), offsets, strict=True):
            given[name] += float(weight * size)
        flaws = nominal.imperfections.model_copy(update=given)
        return replace(nominal, index=index, imperfections=flaws, bias_nm=bias @ _bias_patterns(nominal))

    @property
    def lowest(self) -> Array:
        """A width's square cannot fall below zero."""
        lowest = np.full(len(self.weights), -np.inf)
        for i, (name, size) in enumerate(WIDTHS.items(), self._first_width):
            lowest[i] = -((getattr(self.nominal.imperfections, name) / size) ** 2)
        return lowest

    def nudged(self, grid: Grid) -> list[Optics]:
        """The optics with each imperfection a little larger, for its slope."""
        steps = NUDGE * np.eye(len(self.weights))[self._first_width :][: len(WIDTHS) + len(OFFSETS)]
        stacks = [replace(self, weights=self.weights + step).stack for step in steps]
        return [Optics(stack.with_terms(self.varying), grid) for stack in stacks]

    def bias_slopes(self, slopes: Array) -> Array:
        return np.tensordot(_bias_patterns(self.nominal), slopes[: len(self.nominal.unknown)], 1)

    @property
    def _first_width(self) -> int:
        return len(self.nominal.terms) - self.varying


def _bias_patterns(stack: Stack) -> Array:
    """A microscope and light may place an interface differently: by material, and at the stack's ends."""
    materials = stack.materials[stack.unknown]
    each = np.eye(len(materials))
    if len(materials) <= FEW_LAYERS:
        return np.diag(np.full(len(materials), BIAS_NM_FEW))
    patterns = [*(materials == m for m in np.unique(materials)), each[0], each[-1]]
    return np.array([BIAS_NM_MANY * pattern for pattern in patterns])
