"""The forward model against answers from other codes, closed forms and finite differences."""

import json
from dataclasses import replace

import numpy as np
import pytest

from fabinspect.inspectors.film.files import read_spectrum
from fabinspect.inspectors.film.light.optics import Grid, Optics
from fabinspect.inspectors.film.many.artefacts import Artefact, Measurement
from fabinspect.inspectors.film.settings import Imperfections
from tests.inspectors.film.stacks import FLAWS, bare_stack, design_of, write_recipe

WAVELENGTH_NM = np.linspace(400, 800, 81)
GLASS, NITRIDE, SILVER, SILICON = (np.full(81, n) for n in (1.5, 2.0 + 0.02j, 0.05 + 4j, 4 + 0.05j))


def grid_at(angle_deg, channels=3, wavelength_nm=WAVELENGTH_NM):
    return Grid(wavelength_nm, np.full(len(wavelength_nm), float(angle_deg)), channels)


def signal_of(stack, grid):
    return Optics(stack, grid).signal(stack.thickness_nm)


def assert_psi_and_delta(ncs, psi_deg, delta_deg, within):
    n, c, s = ncs
    assert np.abs(np.degrees(np.arctan2(np.hypot(c, s), n)) / 2 - psi_deg).max() < within
    assert np.abs((np.degrees(np.arctan2(s, c)) - delta_deg + 180) % 360 - 180).max() < within


@pytest.mark.parametrize("name", ["bare_si", "oxide_100nm", "ono", "nand200", "nand200_layer42_thin_5nm"])
def test_the_golden_stacks(data, name):
    golden = json.loads((data / "film/golden/tmm_golden.json").read_text())
    case, names, wavelength_nm = golden["cases"][name], list(golden["nk"]), np.array(golden["wavelength_nm"])
    layers = case["layers"] or [["SiO2", 0]]
    stack = bare_stack(
        wavelength_nm,
        [np.array(nk["n"]) + 1j * np.array(nk["k"]) for nk in golden["nk"].values()],
        [*(names.index(material) for material, _ in layers), names.index("Si")],
        [thickness_nm for _, thickness_nm in layers],
    )

    assert_psi_and_delta(
        signal_of(stack, grid_at(65, 3, wavelength_nm)), case["psi_deg"], case["delta_deg"], 1e-6
    )
    assert signal_of(stack, grid_at(0, 1, wavelength_nm))[0] == pytest.approx(case["R_normal"], abs=1e-9)
    unpolarised = np.add(case["Rs"], case["Rp"]) / 2
    assert signal_of(stack, grid_at(65, 1, wavelength_nm))[0] == pytest.approx(unpolarised, abs=1e-9)


def test_the_spectrum_that_wvase_computed(data, tmp_path):
    folder = data / "film/vendor_simulated"
    spectrum = read_spectrum(next(folder.glob("WVASE*")))
    tables = "".join(
        f"{n} = {{ table = '{folder / n}.csv' }}\n" for n in ("aluminium_oxide", "silica", "silicon")
    )
    low, high = spectrum.wavelength_nm.min(), spectrum.wavelength_nm.max()
    instrument = f'measures = "ellipsometry"\nangles_deg = [65]\nwavelength_nm = [{low}, {high}]'
    layers = [("aluminium_oxide", 300, 350), ("silica", 10)]
    stack = design_of(
        write_recipe(tmp_path, layers, instrument, "silicon", bottom=f"[materials]\n{tables}")
    ).stack()
    grid = Grid(spectrum.wavelength_nm, np.broadcast_to(spectrum.angle_deg, len(spectrum.psi_deg)), 3)

    assert_psi_and_delta(
        Optics(stack, grid).signal(np.array([325.0])), spectrum.psi_deg, spectrum.delta_deg, 0.01
    )


@pytest.mark.parametrize("thickness_nm", [1e3, 1e6])
def test_a_thick_metal_hides_what_is_under_it(thickness_nm):
    stack = bare_stack(WAVELENGTH_NM, [SILVER, GLASS, SILICON], [0, 1, 2], [thickness_nm, 300])

    signal, slopes = Optics(stack, grid_at(0, 1)).linearise(stack.thickness_nm)

    assert signal[0] == pytest.approx(np.abs((1 - SILVER) / (1 + SILVER)) ** 2, abs=1e-12)
    assert np.abs(slopes).max() < 1e-12


def test_glass_reflects_no_p_light_at_brewsters_angle():
    stack = bare_stack(WAVELENGTH_NM, [GLASS], [0, 0], [100])
    assert signal_of(stack, grid_at(np.degrees(np.arctan(1.5))))[0] == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize("form", [{"channels": 1}, {}, {"pure": True}, {"pure": True, "folded": True}])
def test_every_slope_agrees_with_finite_differences(form):
    slant = np.linspace(0.5, 1, 81)
    stack = bare_stack(
        WAVELENGTH_NM,
        [GLASS, NITRIDE, SILVER, SILICON],
        [0, 1, 2, 0, 1, 3],
        [120, 300, 15, 900, 40],
        terms=np.array([slant, 1j * slant, slant, 1j * slant, slant, 1j * slant]),
        term_materials=np.array([1, 1, 2, 2, 3, 3]),
        own_index=True,
        imperfections=FLAWS.model_copy(update={"roughness_nm": 0, "interface_nm": 0}),
    )
    artefacts = np.array([[kind, 1] for kind in Artefact])
    model = Measurement(stack, replace(grid_at(62), **form), 16, artefacts)
    x = np.concatenate([stack.thickness_nm, np.full(11, 0.01), np.zeros(4)])

    _, slopes = model.linearise(x)

    # A term's shape is taken as constant across the passband, which is not quite so.
    tolerances = [1e-5] * 10 + [3e-3] * 6 + [1e-5] * 4
    for step, slope, tolerance in zip(1e-6 * np.eye(len(x)), slopes, tolerances, strict=True):
        difference = (model.signal(x + step) - model.signal(x - step)) / 2e-6
        assert np.abs(difference - slope).max() < tolerance * np.abs(slope).max()


@pytest.mark.parametrize("step_nm", [0.5, 3, 20])
def test_bandwidth_is_a_gaussian_average_to_the_ends_of_any_grid(step_nm):
    stack = bare_stack(WAVELENGTH_NM, [GLASS, SILICON], [0, 1], [4000])
    wavelength_nm, offsets_nm = np.arange(450, 750, step_nm), np.linspace(-10, 10, 201)
    weights = 0.5 ** (offsets_nm / 2) ** 2  # a half at 2 nm either side
    sharp = [signal_of(stack, grid_at(0, 1, wavelength_nm + offset))[0] for offset in offsets_nm]

    blurred = signal_of(
        replace(stack, imperfections=Imperfections(bandwidth_nm=4)), grid_at(0, 1, wavelength_nm)
    )

    assert blurred[0] == pytest.approx(np.average(sharp, 0, weights), abs=3e-4)
