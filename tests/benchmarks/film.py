"""Film optics and fits, beside pyElli, tmm_fast, the paper's ridge and this machine's arithmetic."""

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
from fabinspect.inspectors.film.simulator import Fab
from fabinspect.offline import Model
from fabinspect_training.film.paper.options import PaperOptions
from fabinspect_training.film.paper.spectra import Spectra
from fabinspect_training.film.paper.train import train_paper
from tests.benchmarks.measure import Row, seconds
from tests.inspectors.film.stacks import built, design_of, measured, new_wafer

ANGLE_DEG = 65
# Counted in the kernel, for one layer with an index of its own at one wavelength and angle.
SPECTRUM_FLOPS, WITH_SLOPES_FLOPS = 170, 600


def rows() -> Iterator[Row]:
    nand = Model("nand-200")
    yield from _spectra(nand)
    yield from _one_layer_fits()
    yield from _inspections(nand)
    yield from _floors(nand)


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
    reflectance, ridge_s = Model("nand-200-reflectance"), _ridge_seconds(nand)
    for case, model, faulty in [
        ("refined", nand, False),
        ("refined, with an outlier", nand, True),
        ("unrefined", unrefined, False),
        ("from reflectance, refined", reflectance, False),
    ]:
        rng = np.random.default_rng(0)
        spectra = [next(simulate(model.bundle, rng, faulty=faulty)) for _ in range(7)]
        times = [seconds(partial(model.inspector.score, spectrum), budget_s=0.05) for spectrum in spectra]
        peer = () if model is reflectance else ("The paper's ridge, its network alone", ridge_s)
        yield Row(f"200 layers {case}", float(np.median(times)), *peer)


def _ridge_seconds(nand):
    grid, rng = Grid.of(nand.inspector.settings, nand.bundle.arrays["network_nm"]), np.random.default_rng(0)
    fab = Fab(nand.inspector.stack, grid, rng)
    spectra, thickness_nm = zip(*(new_wafer(fab, rng) for _ in range(25)), strict=True)
    signal = np.array([[spectrum.ncs()] for spectrum in spectra])
    references = Spectra(grid.wavelength_nm, signal, np.array(thickness_nm), list(map(str, range(25))))
    graph = train_paper(PaperOptions(penalties=(1000,), folds=2), references, None, 0).graph
    return seconds(partial(graph.network(), *graph.example), budget_s=0.1)


def _floors(nand):
    """The operations that each needs, at the rate of a large matrix product."""
    squares = [np.ones((1000, 1000), dtype) for dtype in (np.float64, np.float32)]
    double_s, single_s = (seconds(partial(np.matmul, a, a.copy()), budget_s=0.3) / 2e9 for a in squares)
    peer = f"floor: its operations at {1e-9 / double_s:.0f} GFLOP/s"
    spectrum = next(simulate(nand.bundle, np.random.default_rng(0), faulty=False))
    optics = Optics(nand.inspector.stack, Grid.of(nand.inspector.settings, spectrum.wavelength_nm))
    x, rays = nand.bundle.arrays["mean"], 2
    points = rays * len(spectrum.wavelength_nm) * len(optics.stack.unknown)
    for case, work, flops in [
        ("spectrum", optics.signal, SPECTRUM_FLOPS),
        ("spectrum and slopes", optics.linearise, WITH_SLOPES_FLOPS),
    ]:
        ours_s = seconds(partial(work, x[: optics.stack.first_term]), budget_s=0.2)
        yield Row(f"200 layers, two rays: {case}", ours_s, peer, points * flops * double_s)
    # One set of slopes and four more spectra, two Cholesky factors, an inverse, and the jumps' response.
    doubles = points * (WITH_SLOPES_FLOPS + 4 * SPECTRUM_FLOPS) + (5 / 3 + 1.2) * len(x) ** 3
    floor_s = doubles * double_s + len(x) ** 2 * spectrum.ncs().size * single_s
    yield Row("200 layers: the whole fit", seconds(partial(nand.inspector.score, spectrum)), peer, floor_s)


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
