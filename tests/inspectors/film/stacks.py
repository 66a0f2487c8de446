"""Stacks, recipes and simulated references that the film tests share."""

import csv
from dataclasses import replace

import numpy as np

from fabinspect.inspectors.film.files import save
from fabinspect.inspectors.film.light.optics import Grid, Optics
from fabinspect.inspectors.film.light.stack import Stack
from fabinspect.inspectors.film.settings import Imperfections
from fabinspect.inspectors.film.simulator import Fab
from fabinspect.offline import Model
from fabinspect.strict import read_toml
from fabinspect_training.building import build_bundle
from fabinspect_training.film.design import Design
from fabinspect_training.film.recipe import FilmRecipe

ELLIPSOMETER = 'measures = "ellipsometry"\nangles_deg = [65]\nwavelength_nm = [300, 900]'
REFLECTOMETER = 'measures = "reflectance"\nangles_deg = [0]\nwavelength_nm = [400, 800]'
FLAWS = Imperfections(
    bandwidth_nm=3,
    angle_spread_deg=0.4,
    angle_offset_deg=-0.1,
    wavelength_offset_nm=0.4,
    roughness_nm=1.5,
    interface_nm=0.8,
)


def write_recipe(folder, layers, instrument=ELLIPSOMETER, substrate="Si", top="", bottom=""):
    """Each layer is (material, low, high), or (material, thickness) to be held."""
    rows = [
        f'{{ material = "{name}", thickness_nm = {np.mean(nm)}'
        + (f", range_nm = {nm} }}" if len(nm) > 1 else " }")
        for name, *nm in layers
    ]
    path = folder / "recipe.toml"
    path.write_text(
        f'kind = "film"\n{top}\n[instrument]\n{instrument}\n'
        f'[stack]\nsubstrate = "{substrate}"\nlayers = [{", ".join(rows)}]\n{bottom}'
    )
    return path


def built(recipe, labels=None):
    build_bundle(recipe, recipe.parent / "bundle", labels)
    return Model(recipe.parent / "bundle")


def design_of(recipe):
    return Design.of(read_toml(FilmRecipe, recipe))


def bare_stack(wavelength_nm, index, materials, thickness_nm, **changes):
    layers = len(thickness_nm)
    stack = Stack(
        table_nm=np.asarray(wavelength_nm, float),
        index=np.asarray(index, complex),
        materials=np.array(materials),
        thickness_nm=np.array(thickness_nm, float),
        unknown=np.arange(layers),
        terms=np.zeros((0, len(wavelength_nm)), complex),
        term_materials=np.zeros(0, int),
        imperfections=Imperfections(),
        bias_nm=np.zeros(layers),
        own_index=False,
    )
    return replace(stack, **changes)


def measured(design, thickness_nm, rng, rows=400, noise=0.002, stack=None, grid=None):
    grid = grid or Grid.of(design.settings, np.linspace(*design.settings.wavelength_nm, rows))
    signal = Optics(stack or design.stack(), grid).signal(np.array(thickness_nm, float))
    return grid.spectrum(signal + rng.normal(0, noise, signal.shape))


def alternating(count):
    return [("SiO2", 72, 88), *[(("Si3N4", 23, 39), ("SiO2", 14, 30))[i % 2] for i in range(count - 1)]]


def fab_of(design, seed=0, rows=300, nitride_drift=0.0):
    """A process whose nitride and instrument are not what the recipe says."""
    stack = design.stack()
    index = stack.index.copy()
    index[design.settings.materials.index("Si3N4")] += (
        0.03 + nitride_drift + 0.02 * (300 / stack.table_nm) ** 2
    )
    grid = Grid.of(design.settings, np.linspace(*design.settings.wavelength_nm, rows))
    return Fab(replace(stack, index=index), grid, np.random.default_rng(seed), flaws=FLAWS)


def new_wafer(fab, rng, change=None):
    """A spectrum, and the thicknesses that it is of."""
    wafer = fab.wafer(rng)
    thickness_nm = fab.site(wafer, rng) + (0 if change is None else change)
    return fab.measure(wafer, thickness_nm, rng), thickness_nm


def reference_rows(fab, folder, count, seed=1):
    """The rows of a labels file, under its header, with 0.1 nm of noise on each thickness."""
    rng, rows = np.random.default_rng(seed), []
    for number in range(count):
        spectrum, thickness_nm = new_wafer(fab, rng)
        file = save([spectrum], folder / f"site{number}")["file"]
        rows.append([file, *(thickness_nm + rng.normal(0, 0.1, len(thickness_nm))).round(3)])
    return [["file", *(f"layer_{i}_nm" for i in range(1, len(rows[0])))], *rows]


def write_labels(folder, rows):
    with (folder / "labels.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return folder / "labels.csv"
