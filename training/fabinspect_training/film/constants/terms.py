"""The ways in which a material's optical constants may differ from the recipe's."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fabinspect.arrays import Array
from fabinspect_training.film.constants.materials import Constants
from fabinspect_training.film.recipe import FilmRecipe, Material

FITTED_N = 0.2  # how far a fitted index is expected to move
FITTED_K = 0.3  # as a share of k
# Published constants of one transparent film differ by about this share of n. Those of an absorbing
# film differ by far more, as it depends on how it was grown; those of a wafer do not.
HELD_N = 0.004
HELD_K_FILM, HELD_K_SUBSTRATE = 0.05, 0.01
ABSORBS = 0.01
VARYING_N, VARYING_K, UV_POWER = 0.002, 0.002, 8
CALIBRATED_N, CALIBRATED_K, BUMPS = 0.05, 0.02, 24


class Term(NamedTuple):
    material: int
    shape: Array  # over the table's wavelengths, one standard deviation in size


def as_arrays(terms: list[Term], constants: Constants) -> dict[str, Array]:
    return {
        "terms": np.array([term.shape for term in terms], np.complex64).reshape(-1, len(constants.table_nm)),
        "term_materials": np.array([term.material for term in terms], int),
    }


def dispersion(table_nm: Array, order: int) -> Array:
    """Legendre polynomials in 1 / wavelength^2, from -1 to 1: Cauchy's terms, made orthogonal."""
    x = table_nm**-2.0
    if not np.ptp(x):
        return np.ones((1, len(x)))
    return np.polynomial.legendre.legvander(2 * (x - x.min()) / np.ptp(x) - 1, order).T


def fitted_terms(recipe: FilmRecipe, constants: Constants) -> Iterator[Term]:
    """For each material with `fit = true`: Cauchy's three terms, and the size of its k."""
    for i, name in enumerate(recipe.material_names):
        if (material := recipe.materials.get(name)) and material.fit:
            for order, shape in enumerate(dispersion(constants.table_nm, 2)):
                yield Term(i, (material.index_sigma or FITTED_N) / 2**order * shape)
            if (k := constants.index[i].imag).max() > ABSORBS:
                yield Term(i, 1j * FITTED_K * k)


def held_terms(recipe: FilmRecipe, constants: Constants) -> Iterator[Term]:
    """The uncertainty of the other materials, which enters `sigma_nm`."""
    for i, name in enumerate(recipe.material_names):
        material, index = recipe.materials.get(name, Material()), constants.index[i]
        if material.fit or np.all(index == 1):
            continue
        share = HELD_K_SUBSTRATE if name == recipe.stack.substrate else HELD_K_FILM
        yield Term(i, np.full(len(index), material.index_sigma or HELD_N * index.real + share * index.imag))
        if index.imag.max() > ABSORBS:
            yield Term(i, 1j * (HELD_N * index.real + share * index.imag))


def varying_terms(recipe: FilmRecipe, constants: Constants) -> Iterator[Term]:
    """What may differ between wafers of a many-layer stack, besides each layer's level of n."""
    for i in _films(recipe):
        yield from (Term(i, VARYING_N * shape) for shape in dispersion(constants.table_nm, 2)[1:])
        if (k := constants.index[i].imag).max() > ABSORBS:
            yield Term(i, 1j * VARYING_K * (constants.table_nm[0] / constants.table_nm) ** UV_POWER)
            yield Term(i, 1j * HELD_K_FILM * k)


def calibration_terms(recipe: FilmRecipe, constants: Constants) -> Iterator[Term]:
    """Free-form corrections, the same for all wafers: Cauchy's terms, and bumps in photon energy."""
    table_nm = constants.table_nm
    toward_uv = (table_nm[0] / table_nm) ** 2
    for i, name in enumerate(recipe.material_names):
        index, is_film = constants.index[i], i in _films(recipe)
        if np.all(index == 1):
            continue
        if is_film:
            size = FITTED_N if recipe.materials.get(name, Material()).fit else CALIBRATED_N
            yield from (
                Term(i, size / 2**order * shape) for order, shape in enumerate(dispersion(table_nm, 2))
            )
        share = HELD_K_FILM if is_film else HELD_K_SUBSTRATE
        for bump in _bumps(table_nm, BUMPS if is_film else BUMPS // 3):
            yield Term(i, bump * (HELD_N * toward_uv * index.real + share * index.imag))
            yield Term(i, 1j * bump * (CALIBRATED_K * toward_uv**2 + 3 * share * index.imag))


def _films(recipe: FilmRecipe) -> list[int]:
    return sorted({recipe.material_names.index(layer.material) for layer in recipe.stack.all_layers})


def _bumps(table_nm: Array, count: int) -> Array:
    energy = 1 / table_nm
    if not np.ptp(energy):
        return np.ones((1, len(energy)))
    position = (count - 3) * (energy - energy.min()) / np.ptp(energy) + 1
    bumps: Array = np.exp(-0.5 * (position - np.arange(count)[:, np.newaxis]) ** 2)
    return bumps
