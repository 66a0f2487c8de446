"""A simulated deposition process, and the imperfect instrument that measures it."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from fabinspect.arrays import Array
from fabinspect.inspectors.film.light.optics import Grid, Optics
from fabinspect.inspectors.film.light.stack import Stack
from fabinspect.inspectors.film.reading import Spectrum
from fabinspect.inspectors.film.settings import Imperfections


@dataclass(frozen=True)
class Traits:
    """Standard deviations, as shares of each thickness up to `scale_nm`, or of each index minus one."""

    scale_nm: float = 30  # a thicker layer varies as the root of its thickness
    rate_error: float = 0.012  # each material's rate, on every wafer
    step_error: float = 0.004  # each layer's own, on every wafer
    wafer_rate: float = 0.007
    drift: float = 0.0004  # of the rate from one layer to the next, adding up through the run
    bowl: float = 0.006  # of the edge against the centre
    layer: float = 0.002
    touchy_share: float = 0.04  # of the layers, which vary `touchy` times as much
    touchy: float = 2.2
    index_error: float = 0.008  # each material's, on every wafer
    wafer_index: float = 0.004
    layer_index: float = 0.0008
    noise: float = 0.001  # at long wavelengths; the lamp fades below `dim_nm`
    dim_nm: float = 230
    ripple: float = 0.001
    ripple_nm: float = 170
    gain: float = 0.002  # of a reflectometer


@dataclass(frozen=True)
class Wafer:
    centre_nm: Array  # of each unknown layer
    bowl_nm: Array  # how much more at the edge
    n_offsets: Array


class Fab:
    """One process on one instrument. `rng` fixes what all its wafers share."""

    def __init__(
        self,
        stack: Stack,
        grid: Grid,
        rng: Generator,
        traits: Traits | None = None,
        flaws: Imperfections | None = None,
    ) -> None:
        self.traits = traits = traits or Traits()
        self.grid = grid
        self.optics = Optics(
            replace(stack.with_terms(0), own_index=True, imperfections=flaws or stack.imperfections), grid
        )
        self.materials = stack.materials[stack.unknown]
        design_nm = stack.thickness_nm[stack.unknown]
        self.unit_nm = np.minimum(design_nm, np.sqrt(design_nm * traits.scale_nm))
        self.unit_n = stack.index.real.mean(axis=1)[self.materials] - 1
        self.mean_nm = design_nm + self.unit_nm * (
            self._by_material(rng, traits.rate_error) + self._by_layer(rng, traits.step_error)
        )
        self.mean_n = self.unit_n * self._by_material(rng, traits.index_error)
        self.unit_nm *= np.where(rng.random(len(design_nm)) < traits.touchy_share, traits.touchy, 1)
        phases = rng.uniform(0, 2 * np.pi, (grid.channels, 1))
        self.baseline = traits.ripple * np.sin(2 * np.pi * grid.wavelength_nm / traits.ripple_nm + phases)
        self.noise = traits.noise * (1 + (traits.dim_nm / grid.wavelength_nm) ** 8)

    def wafer(self, rng: Generator) -> Wafer:
        traits = self.traits
        walks = rng.normal(0, traits.drift, (self.materials.max() + 1, len(self.materials))).cumsum(axis=1)
        drift = (walks - walks.mean(axis=1, keepdims=True))[self.materials, np.arange(len(self.materials))]
        index = self._by_material(rng, traits.wafer_index) + self._by_layer(rng, traits.layer_index)
        return Wafer(
            self.mean_nm + self.unit_nm * (self._by_material(rng, traits.wafer_rate) + drift),
            self.unit_nm * self._by_material(rng, traits.bowl),
            self.mean_n + self.unit_n * index,
        )

    def site(self, wafer: Wafer, rng: Generator) -> Array:
        """The thicknesses at a random place on a wafer."""
        radius_squared = rng.random()
        thickness_nm: Array = (
            wafer.centre_nm
            + radius_squared * wafer.bowl_nm
            + self.unit_nm * self._by_layer(rng, self.traits.layer)
        )
        return thickness_nm

    def measure(self, wafer: Wafer, thickness_nm: Array, rng: Generator) -> Spectrum:
        signal = self.optics.signal(np.concatenate([thickness_nm, wafer.n_offsets]))
        if self.grid.channels == 1:
            signal *= rng.normal(1, self.traits.gain)
        return self.grid.spectrum(signal + self.baseline + self.noise * rng.standard_normal(signal.shape))

    def _by_material(self, rng: Generator, sigma: float) -> Array:
        by_layer: Array = rng.normal(0, sigma, self.materials.max() + 1)[self.materials]
        return by_layer

    def _by_layer(self, rng: Generator, sigma: float) -> Array:
        return rng.normal(0, sigma, len(self.materials))
