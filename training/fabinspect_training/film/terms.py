"""The ways in which a material's optical constants may differ from the recipe's."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fabinspect.inspectors.film.simd import Array
from fabinspect_training.film.materials import Constants
from fabinspect_training.film.recipe import FilmRecipe, Material

FITTED_N = 0.2  # how far a fitted index is expected to move
FITTED_K = 0.3  # as a share of k
# Published constants of one transparent film differ by about this share of n. Those of an absorbing
# film differ by far more, as it depends on how it was grown; those of a wafer do not.
HELD_N = 0.004
HELD_K_FILM, HELD_K_SUBSTRATE = 0.05, 0.01
ABSORBS = 0.01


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
