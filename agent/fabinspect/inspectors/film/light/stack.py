"""A stack's materials and layers, and what about them may vary."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fabinspect.arrays import Array
from fabinspect.inspectors.film.settings import Imperfections, Settings


@dataclass(frozen=True)
class Stack:
    """Its parameters are, in order: the thickness of each unknown layer; if `own_index`, an offset to
    each such layer's n; and a weight for each term, which adds a shape to a material's n or to its k.
    """

    table_nm: Array  # the wavelengths of `index` and `terms`
    index: Array  # [material, wavelength], n + ik
    materials: Array  # of each layer from the top, and then of the substrate
    thickness_nm: Array
    unknown: Array  # the layers whose thickness is a parameter
    terms: Array  # [term, wavelength], each real or imaginary, one standard deviation in size
    term_materials: Array
    imperfections: Imperfections
    bias_nm: Array  # what light sees of each unknown layer, minus what its label would say
    own_index: bool

    @classmethod
    def of(cls, settings: Settings, arrays: Mapping[str, Array]) -> Self:
        names = [*(layer.material for layer in settings.layers), settings.substrate]
        return cls(
            table_nm=arrays["table_nm"],
            index=arrays["index"],
            materials=np.array([settings.materials.index(name) for name in names]),
            thickness_nm=np.array([layer.thickness_nm for layer in settings.layers]),
            unknown=np.array(settings.unknown_layers),
            terms=arrays["terms"],
            term_materials=arrays["term_materials"],
            imperfections=settings.imperfections,
            bias_nm=arrays["bias_nm"],
            own_index=settings.method != "search",
        )

    @property
    def first_term(self) -> int:
        return len(self.unknown) * (1 + self.own_index)

    def with_terms(self, count: int) -> Self:
        return replace(self, terms=self.terms[:count], term_materials=self.term_materials[:count])

    def at(self, wavelength_nm: Array, table: Array) -> Array:
        """The rows of `index` or `terms` at other wavelengths."""
        rows = [np.interp(wavelength_nm, self.table_nm, row) for row in table]
        return np.array(rows, complex).reshape(len(table), len(wavelength_nm))

    def fringes_nm(self, thickness_nm: Array, wavelength_nm: Array) -> Array:
        """About how far apart the fringes of layers this thick lie, at each wavelength."""
        path_nm = 2 * thickness_nm @ self.at(wavelength_nm, self.index).real[self.materials[:-1]]
        spacing_nm: Array = wavelength_nm**2 / (path_nm + wavelength_nm)
        return spacing_nm

    def periods_nm(self, wavelength_nm: Array) -> Array:
        """For each layer, the least change of thickness that can move the spectrum by a whole fringe."""
        shortest: Array = (wavelength_nm / (2 * np.abs(self.at(wavelength_nm, self.index)))).min(axis=1)
        return shortest[self.materials[:-1]]


def mixed(first: Array, second: Array) -> Array:
    """The index of equal parts of two materials (Bruggeman, Ann. Phys. 416, 636, 1935)."""
    half_sum = (first**2 + second**2) / 2
    root = np.sqrt(half_sum**2 + 8 * (first * second) ** 2)
    # The physical root lies in the quadrants of the product of the two indices.
    eps = (half_sum + root * np.copysign(1, (root * np.conj(first * second)).real)) / 4
    index: Array = np.sqrt(eps)
    return index
