"""The forward model: from a stack's parameters to the spectrum that an instrument would report."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fabinspect.arrays import Array
from fabinspect.inspectors.film.light import kernel
from fabinspect.inspectors.film.light.detector import Passband, detect
from fabinspect.inspectors.film.light.simd import BLOCK
from fabinspect.inspectors.film.light.stack import Stack, mixed
from fabinspect.inspectors.film.reading import Spectrum
from fabinspect.inspectors.film.settings import Settings


@dataclass(frozen=True)
class Grid:
    """The rows of a reading, sorted by angle and then wavelength, and the form of their values."""

    wavelength_nm: Array
    angle_deg: Array
    channels: int  # N, C and S, or reflectance alone
    pure: bool = False  # from psi and delta, which cannot show depolarisation
    folded: bool = False  # S is |S|

    @classmethod
    def of(cls, settings: Settings, wavelength_nm: Array) -> Self:
        """Every wavelength at each of the recipe's angles."""
        angles = np.repeat(settings.angles_deg, len(wavelength_nm))
        return cls(np.tile(wavelength_nm, len(settings.angles_deg)), angles, settings.channels)

    def spectrum(self, signal: Array) -> Spectrum:
        values = dict(zip("NCS" if self.channels > 1 else ["reflectance"], signal, strict=True))
        angle_deg = self.angle_deg if np.ptp(self.angle_deg) else float(self.angle_deg[0])
        return Spectrum.model_validate(
            {"wavelength_nm": self.wavelength_nm, "angle_deg": angle_deg, **values}
        )

    def in_its_form(self, signal: Array) -> Array:
        """Drop from a signal[channel, ...] what this grid's form of values cannot show."""
        if self.pure:
            signal = signal / (np.sqrt(np.square(signal).sum(axis=0)) + 1e-12)
        return np.array([*signal[:2], np.abs(signal[2])]) if self.folded else signal

    def take(self, rows: Array) -> Self:
        return replace(self, wavelength_nm=self.wavelength_nm[rows], angle_deg=self.angle_deg[rows])


class Optics:
    """One stack on one grid. Parameters left off the end of `x` are zero."""

    def __init__(self, stack: Stack, grid: Grid) -> None:
        self.stack, self.grid = stack, grid
        flaws = stack.imperfections
        nodes_nm, angle_deg, self._weights, self._runs = Passband.gaussian(
            grid.wavelength_nm, grid.angle_deg, flaws.bandwidth_nm
        )
        points = -(-nodes_nm.size // BLOCK) * BLOCK
        self._wavelength_nm = np.resize(nodes_nm, points) * (1 + flaws.wavelength_stretch)
        self._wavelength_nm += flaws.wavelength_offset_nm
        # Two rays at plus and minus the rms spread are Gauss-Hermite's rule for a Gaussian beam.
        rays_deg = np.unique([-flaws.angle_spread_deg, flaws.angle_spread_deg]) + flaws.angle_offset_deg
        self._angles_rad = np.radians(rays_deg[:, np.newaxis] + np.resize(angle_deg, points))
        self._weights /= len(rays_deg)
        self._index = stack.at(self._wavelength_nm, stack.index)
        self._terms = stack.at(self._wavelength_nm, stack.terms)
        shapes = stack.at(grid.wavelength_nm, stack.terms)
        self._shapes = (shapes.real + shapes.imag).astype(np.float32)
        self._slice_into_sheets()
        self._direct_derivatives()

    def signal(self, x: Array) -> Array:
        """Shaped [channel, row]."""
        return self._run(x, self._sources[:0], self._shapes[:0], 0, 0)[0]

    def linearise(self, x: Array, spare: int = 0) -> tuple[Array, Array]:
        """The signal, and its slopes[parameter, channel, row] by every parameter, with `spare` rows more."""
        return self._run(x, self._sources, self._shapes, self._derivative_rows, spare)

    def _run(
        self, x: Array, sources: Array, shapes: Array, derivative_rows: int, spare: int
    ) -> tuple[Array, Array]:
        stack, unknown = self.stack, len(self.stack.unknown)
        thickness_nm = self._thickness_nm.copy()
        thickness_nm[self._unknown_sheets] += x[:unknown]
        n_offsets, index = self._no_offsets, self._index
        if stack.own_index and len(x) > unknown:
            n_offsets = np.concatenate([n_offsets[:-unknown], x[unknown : 2 * unknown]])
        if len(weights := x[stack.first_term :]):
            is_of = stack.term_materials[: len(weights)] == np.arange(len(index))[:, np.newaxis]
            index = index + (is_of * weights) @ self._terms[: len(weights)]
        shape = (4 if self.grid.channels > 1 else 1, len(self._wavelength_nm))
        light, derivatives = np.zeros(shape), np.zeros((derivative_rows, *shape), np.float32)
        kernel.reflect(
            self._wavelength_nm,
            self._angles_rad,
            index,
            self._medium_materials,
            n_offsets,
            self._media,
            thickness_nm,
            self._rows,
            light,
            derivatives,
        )
        slopes = np.empty((len(sources) + spare, self.grid.channels, len(self.grid.angle_deg)), np.float32)
        form = self.grid.pure, self.grid.folded
        return detect(light, derivatives, self._weights, self._runs, sources, shapes, *form, slopes), slopes

    def _slice_into_sheets(self) -> None:
        """The kernel's layers: the stack's, and mixed ones that take half their depth from each side."""
        stack, flaws = self.stack, self.stack.imperfections
        index = list(self._index)
        mixtures: dict[frozenset[int | None], int] = {}
        depths: list[float] = []
        materials, sheets = [], []
        held_nm = stack.thickness_nm.copy()
        held_nm[stack.unknown] = stack.bias_nm
        for layer, material in enumerate(stack.materials[:-1]):
            above = stack.materials[layer - 1] if layer else None
            if depth := flaws.interface_nm if layer else flaws.roughness_nm:
                pair = frozenset({material, above})
                if pair not in mixtures:
                    mixtures[pair] = len(index)
                    index.append(mixed(index[material], np.ones(1) if above is None else index[above]))
                if layer:
                    depths[-1] -= depth / 2
                materials.append(mixtures[pair])
                depths.append(depth)
            sheets.append(len(depths))
            materials.append(material)
            depths.append(held_nm[layer] - depth / 2)
        self._index, self._thickness_nm = np.array(index), np.array(depths)
        self._sheet_materials = np.array([*materials, stack.materials[-1]])
        self._unknown_sheets = np.array(sheets)[stack.unknown]
        # Sheets of one material share a medium, unless each has an index of its own.
        own = self._unknown_sheets if stack.own_index else self._unknown_sheets[:0]
        self._medium_materials = np.concatenate([np.arange(len(index)), self._sheet_materials[own]])
        self._media = self._sheet_materials.copy()
        self._media[own] = len(index) + np.arange(len(own))
        self._no_offsets = np.zeros(len(self._medium_materials))

    def _direct_derivatives(self) -> None:
        """A row for each layer's parameter, and one for each material's n or k that some term changes."""
        stack, unknown = self.stack, np.arange(len(self.stack.unknown))
        self._rows = np.full((len(self._media), 4), kernel.NOWHERE)
        self._rows[self._unknown_sheets, kernel.BY_THICKNESS] = unknown
        if stack.own_index:
            self._rows[self._unknown_sheets, kernel.BY_OWN_N] = len(unknown) + unknown
        row_of: dict[tuple[int, int], int] = {}
        sources = list(range(stack.first_term))
        for material, term in zip(stack.term_materials, stack.terms, strict=True):
            by = kernel.BY_MATERIAL_K if term.imag.any() else kernel.BY_MATERIAL_N
            sources.append(row_of.setdefault((material, by), stack.first_term + len(row_of)))
            self._rows[self._sheet_materials == material, by] = sources[-1]
        self._sources, self._derivative_rows = np.array(sources), stack.first_term + len(row_of)
