"""Film optics and fits, beside pyElli and tmm_fast."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import elli
import numpy as np
import tmm_fast
from scipy.optimize import least_squares

from fabinspect.inspectors.film.demo import simulate
from fabinspect.inspectors.film.light.optics import Grid, Optics
from fabinspect.inspectors.film.settings import Imperfections
from fabinspect.offline import Model
from tests.benchmarks.measure import Row, seconds
from tests.inspectors.film.stacks import built, design_of, measured

ANGLE_DEG = 65


def rows() -> Iterator[Row]:
    nand = Model("nand-200")
    yield from _spectra(nand)
    yield from _one_layer_fits()
    yield from _inspections(nand)


def _spectra(nand):
    full = replace(nand.inspector.stack.with_terms(0), own_index=False, imperfections=Imperfections())
    wavelength_nm = np.linspace(216, 905, 991)
    index = full.at(wavelength_nm, full.index)
    for layers in (20, 200):
        materials, thickness_nm = (
            np.append(full.materials[:layers], full.materials[-1]),
            full.thickness_nm[:layers],
        )
        stack = replace(
            full,
            materials=materials,
            thickness_nm=thickness_nm,
            unknown=np.arange(layers),
            bias_nm=np.zeros(layers),
        )
        ours = partial(Optics(stack, Grid.of(nand.inspector.settings, wavelength_nm)).signal, thickness_nm)
        peers = {
            "pyElli": partial(
                _pyelli, _elli_materials(wavelength_nm, index), materials, wavelength_nm, thickness_nm
            ),
            "tmm_fast": partial(_tmm_fast, index[materials], wavelength_nm, thickness_nm),
        }
        for name, peer in peers.items():
            np.testing.assert_allclose(peer(), ours(), atol=1e-4)
            yield Row(
                f"Spectrum of {layers} layers, 991 wavelengths",
                seconds(ours, budget_s=0.3),
                name,
                seconds(peer),
            )


def _one_layer_fits():
    """pyElli is started within 5 nm of the answer, and ours searches the whole range."""
    model = Model("oxide-on-si")
    design, stack = design_of(model.bundle.folder / "recipe.toml"), model.inspector.stack
    for count in (600, 6000):
        spectrum = measured(design, [103.7], np.random.default_rng(0), rows=count)
        materials = _elli_materials(spectrum.wavelength_nm, stack.at(spectrum.wavelength_nm, stack.index))
        peer, ours = partial(_pyelli_fit, materials, spectrum), partial(model.inspector.score, spectrum)
        np.testing.assert_allclose(peer(), ours().findings["thickness_nm"], atol=0.01)
        yield Row(
            f"One-layer fit, {count:,} wavelengths", seconds(ours, budget_s=0.3), "pyElli", seconds(peer)
        )


def _inspections(nand):
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("recipe.toml", "nand_stack.csv"):
            Path(scratch, name).write_bytes((nand.bundle.folder / name).read_bytes())
        recipe = Path(scratch, "recipe.toml")
        recipe.write_text(f"refine = false\nsimulations = 6000\n{recipe.read_text()}")
        unrefined = built(recipe)
    reflectance = Model("nand-200-reflectance")
    for case, model, faulty in [
        ("refined", nand, False),
        ("refined, with an outlier", nand, True),
        ("unrefined", unrefined, False),
        ("from reflectance, refined", reflectance, False),
    ]:
        rng = np.random.default_rng(0)
        spectra = [next(simulate(model.bundle, rng, faulty=faulty)) for _ in range(7)]
        times = [seconds(partial(model.inspector.score, spectrum), budget_s=0.05) for spectrum in spectra]
        yield Row(f"200 layers {case}", float(np.median(times)))


def _elli_materials(wavelength_nm, index):
    # A trace of k keeps its interpolation from rounding below zero.
    return [elli.Table(lbda=wavelength_nm, n=row + 1e-12j).get_mat() for row in index]


def _pyelli(materials, order, wavelength_nm, thickness_nm):
    layers = [elli.Layer(materials[m], float(nm)) for m, nm in zip(order, thickness_nm, strict=False)]
    result = elli.Structure(elli.AIR, layers, materials[order[-1]]).evaluate(
        wavelength_nm, ANGLE_DEG, solver=elli.Solver2x2
    )
    return _ncs(np.tan(np.radians(result.psi)) * np.exp(-1j * np.radians(result.delta)))


def _pyelli_fit(materials, spectrum):
    signal = spectrum.ncs()
    return least_squares(
        lambda nm: (_pyelli(materials, [0, 1], spectrum.wavelength_nm, nm) - signal).ravel(),
        [100.0],
        method="lm",
    ).x


def _tmm_fast(index, wavelength_nm, thickness_nm):
    index = np.vstack([np.ones(len(wavelength_nm)), index])[np.newaxis]
    depths_m, angles = np.array([[np.inf, *thickness_nm * 1e-9, np.inf]]), np.radians([ANGLE_DEG])
    rp, rs = (
        tmm_fast.coh_tmm(light, index, depths_m, angles, wavelength_nm * 1e-9)["r"].ravel() for light in "ps"
    )
    return _ncs(rp / rs)


def _ncs(rho):
    return np.array([1 - abs(rho) ** 2, 2 * rho.real, -2 * rho.imag]) / (1 + abs(rho) ** 2)
