"""A recipe's materials as one table of optical constants."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fabinspect.arrays import Array
from fabinspect.errors import InputError, located
from fabinspect.inspectors.film.readers.columns import understand
from fabinspect.tables import listed, read_table
from fabinspect_training.film.constants.database import OVERHANG, look_up
from fabinspect_training.film.recipe import FilmRecipe, Material

STEP = 0.001  # of the wavelength, between the points of the table
INDEX_RANGE = (0.01, 100)


@dataclass(frozen=True)
class Constants:
    table_nm: Array
    index: Array  # [material, wavelength]
    sources: list[str]


def tabulate(recipe: FilmRecipe) -> Constants:
    low, high = recipe.instrument.wavelength_nm
    materials = {name: recipe.materials.get(name, Material()) for name in recipe.material_names}
    tables = {name: _read_nk(m.table, low, high) for name, m in materials.items() if m.table}
    # With a user's own wavelengths among its points, the table interpolates exactly as theirs would.
    points = [np.geomspace(low, high, 2 + int(np.log(high / low) / STEP)), *(nm for nm, _ in tables.values())]
    table_nm = np.unique(np.concatenate(points).clip(low, high))
    rows, sources = [], []
    for name, material in materials.items():
        if material.table:
            index, source = np.interp(table_nm, *tables[name]), f"the table {material.table.name}"
        elif material.cauchy:
            index = np.polynomial.polynomial.polyval((1000 / table_nm) ** 2, material.cauchy) + 0j
            source = f"Cauchy terms {material.cauchy}"
        else:
            with located(_key_of(name, recipe)):
                index, source = look_up(material.database or name, table_nm)
        if (odd := ~((index.real > INDEX_RANGE[0]) & (index.real < INDEX_RANGE[1]))).any():
            raise InputError(
                f"materials.{name}: n is {index.real[odd][0]:g} at {table_nm[odd][0]:g} nm, from {source}"
                + (": they are A, B and C in n = A + B / um^2 + C / um^4" if material.cauchy else "")
            )
        rows.append(index)
        sources.append(source)
    return Constants(table_nm, np.array(rows).round(9), sources)


def _key_of(name: str, recipe: FilmRecipe) -> str:
    """Where the recipe asks the database for a material."""
    stack = recipe.stack
    if recipe.materials.get(name, Material()).database:
        return f"materials.{name}.database"
    if name == stack.substrate:
        return "stack.substrate"
    index = [layer.material for layer in stack.all_layers].index(name)
    return f"stack.layers_file, layer {index + 1}" if stack.layers_file else f"stack.layers.{index}.material"


def _read_nk(path: Path, low_nm: float, high_nm: float) -> tuple[Array, Array]:
    """A table of wavelength or photon energy, n, and optionally k of either sign."""
    table = read_table(path, required=("n",))
    axis = next((c for c in map(understand, table.columns) if c and c.field == "wavelength_nm"), None)
    if axis is None or not len(table):
        raise InputError(
            f"{path} needs rows under wavelength_nm (or wavelength_um, or energy_ev), n and k; "
            f"its columns are {listed(table.columns)}"
        )
    values = table.numbers(axis.name)
    if values.min() <= 0:
        raise InputError(f"{table.where(int(values.argmin()))}: {axis.name} must be above zero")
    wavelength_nm = axis.convert(values)
    if "_" not in axis.name and wavelength_nm.max() < low_nm / 4:  # with no unit named, that is micrometres
        wavelength_nm = 1000 * values
    if wavelength_nm.min() * (1 - OVERHANG) > low_nm or wavelength_nm.max() * (1 + OVERHANG) < high_nm:
        raise InputError(
            f"{path} covers {wavelength_nm.min():g} to {wavelength_nm.max():g} nm, and "
            f"instrument.wavelength_nm needs {low_nm:g} to {high_nm:g}"
        )
    index = table.numbers("n") + 1j * (np.abs(table.numbers("k")) if "k" in table.columns else 0)
    order = wavelength_nm.argsort()
    return wavelength_nm[order], index[order]
