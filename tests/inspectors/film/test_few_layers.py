"""Few-layer films: real files, the right fringe, and no pass without grounds."""

from dataclasses import replace

import numpy as np
import pytest

from fabinspect.inspection import Signal, Verdict, drive, replay
from fabinspect.inspectors.film.light.optics import Grid
from fabinspect.inspectors.film.reading import Spectrum
from fabinspect.offline import Model
from tests.inspectors.film.stacks import ELLIPSOMETER, REFLECTOMETER, built, design_of, measured, write_recipe


@pytest.fixture(scope="module")
def oxide():
    return Model("oxide-on-si")


@pytest.fixture(scope="module")
def oxide_design(oxide):
    return design_of(oxide.bundle.folder / "recipe.toml")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def score(model, spectrum):
    return drive(model.inspector, replay([spectrum]))


def as_angles(spectrum, turn=lambda delta: delta, rows=slice(None)):
    n, c, s = spectrum.ncs()[:, rows]
    return Spectrum(
        wavelength_nm=spectrum.wavelength_nm[rows],
        psi_deg=np.degrees(np.arctan2(np.hypot(c, s), n)) / 2,
        delta_deg=turn(np.degrees(np.arctan2(s, c))),
    )


@pytest.mark.parametrize(
    ("file", "thickness_nm", "within"),
    [
        ("rc2_2nm_sio2_on_si.dat", 2.1, 0.3),
        ("ots_sio2_1mm_02262007.dat", 287.305, 2.5),
        ("bare_si_12222006.dat", 287.542, 2.5),
    ],
)
def test_real_oxides_agree_with_their_authors_within_sigma(oxide, data, file, thickness_nm, within):
    outcome = oxide.inspect(data / "film/measured" / file)

    assert outcome.verdict is Verdict.FAIL
    assert outcome.findings["thickness_nm"][0] == pytest.approx(thickness_nm, abs=within)
    assert outcome.findings["thickness_nm"][0] == pytest.approx(
        thickness_nm, abs=2 * outcome.findings["sigma_nm"][0]
    )


@pytest.mark.parametrize(
    ("recipe", "file", "thickness_nm"),
    [
        ("titania.toml", "TiO2_400cycles.txt", [pytest.approx(24.88, abs=0.3), 276.36]),
        ("wvase_oxide.toml", "ots_sio2_1mm_02262007.dat", [pytest.approx(287.305, abs=2.5)]),
    ],
)
def test_the_example_recipes_pass_their_real_files(data, tmp_path, recipe, file, thickness_nm):
    (tmp_path / recipe).write_bytes((data / "film/recipes" / recipe).read_bytes())

    outcome = built(tmp_path / recipe).inspect(data / "film/measured" / file)

    assert (outcome.verdict, outcome.findings["thickness_nm"]) == (Verdict.PASS, thickness_nm)


def test_one_wavelength_at_four_angles_is_enough(data, tmp_path):
    instrument = 'measures = "ellipsometry"\nangles_deg = [55, 60, 65, 70]\nwavelength_nm = [658, 658]'
    brush = "[materials]\nbrush = { cauchy = [1.47, 0.00495] }"
    model = built(write_recipe(tmp_path, [("brush", 0, 500), ("SiO2", 2)], instrument, bottom=brush))

    outcome = model.inspect(data / "film/measured/testData1_11nm_PNIPAM_on_Si_EP4.dat")

    assert (outcome.verdict, outcome.findings["thickness_nm"][0]) == (
        Verdict.PASS,
        pytest.approx(11.35, abs=0.5),
    )


def test_every_thickness_is_on_the_right_fringe_and_judged_by_the_limits(oxide, oxide_design, rng):
    for thickness_nm in [0, *np.arange(0.7, 500, 1.5), 500]:
        outcome = score(oxide, measured(oxide_design, [thickness_nm], rng))
        assert outcome.findings["thickness_nm"][0] == pytest.approx(thickness_nm, abs=0.1)
        assert outcome.verdict is (Verdict.PASS if 90 < thickness_nm < 110 else Verdict.FAIL)


@pytest.mark.parametrize(
    ("angle_deg", "wavelength_nm"), [(75, np.arange(300, 900, 5.0)), (50, np.arange(500, 700, 40.0))]
)
def test_another_angle_and_grid_give_the_same_thickness(oxide, oxide_design, rng, angle_deg, wavelength_nm):
    grid = Grid(wavelength_nm, np.full(len(wavelength_nm), float(angle_deg)), 3)
    for thickness_nm in (3, 104, 277, 480):
        outcome = score(oxide, measured(oxide_design, [thickness_nm], rng, noise=0.0005, grid=grid))
        assert outcome.findings["thickness_nm"][0] == pytest.approx(thickness_nm, abs=0.5)


@pytest.mark.parametrize("rows", [slice(None), slice(None, None, -7)], ids=["whole", "resampled"])
@pytest.mark.parametrize(
    "turn",
    [lambda d: d, lambda d: d % 360, lambda d: (d + 90) % 360 - 90, np.abs],
    ids=["-180 to 180", "0 to 360", "-90 to 270", "folded"],
)
def test_delta_in_any_range_gives_the_same_thickness(oxide, oxide_design, rng, turn, rows):
    outcome = score(oxide, as_angles(measured(oxide_design, [333.3], rng, noise=0), turn, rows))
    assert outcome.findings["thickness_nm"][0] == pytest.approx(333.3, abs=0.01)
    assert outcome.findings["residual"] < 5e-4


def test_a_delta_of_2_misses_358_by_4_degrees():
    expected, found = (
        Spectrum(wavelength_nm=[500], psi_deg=[45], delta_deg=[delta]).ncs() for delta in (358, 2)
    )
    assert np.degrees(np.linalg.norm(found - expected)) == pytest.approx(4, abs=0.01)


@pytest.mark.parametrize(
    ("layers", "instrument", "substrate"),
    [
        ([("SiO2", 0, 200), ("silicon nitride", 0, 200), ("SiO2", 0, 200)], ELLIPSOMETER, "Si"),
        ([("SiO2", 0, 300), ("Si3N4", 30, 200), ("SiO2", 30, 300), ("TiO2", 30, 150)], ELLIPSOMETER, "Si"),
        ([("Al2O3", 20, 200), ("TiN", 5, 30), ("SiO2", 50, 300)], ELLIPSOMETER, "Si"),
        ([("SiO2", 500, 15000)], ELLIPSOMETER, "Al"),
        ([("Si3N4", 20, 400), ("SiO2", 50, 1000)], REFLECTOMETER, "Si"),
        ([("Si3N4", 20, 2000)], REFLECTOMETER, "air"),
    ],
    ids=["three", "four", "metal", "thick", "reflectance", "free-standing"],
)
def test_other_stacks_are_found_anywhere_in_their_ranges(tmp_path, rng, layers, instrument, substrate):
    recipe = write_recipe(tmp_path, layers, instrument, substrate)
    model, design = built(recipe), design_of(recipe)
    for _ in range(6):
        thickness_nm = [rng.uniform(low, high) for _, low, high in layers]
        outcome = score(model, measured(design, thickness_nm, rng, rows=800))
        assert (outcome.verdict, outcome.findings["thickness_nm"]) == (
            Verdict.PASS,
            pytest.approx(thickness_nm, abs=0.5),
        )


def test_a_fitted_dispersion_does_not_hide_a_wrong_fringe_or_another_material(tmp_path, rng):
    def recipe(cauchy):
        return write_recipe(
            tmp_path,
            [("x", 100, 5000)],
            REFLECTOMETER,
            bottom=f"[materials]\nx = {{ cauchy = {cauchy}, fit = true }}",
        )

    model, resist = built(recipe([1.6, 0.01])), design_of(recipe([1.5, 0.03]))
    for thickness_nm in rng.uniform(1000, 5000, 8):
        outcome = score(model, measured(resist, [thickness_nm], rng, rows=800, noise=0.001))
        assert outcome.findings["thickness_nm"][0] == pytest.approx(thickness_nm, rel=0.005)

    outcome = score(model, measured(design_of(recipe([2.3, 0.01])), [300], rng))
    assert outcome.verdict is Verdict.REVIEW


@pytest.mark.parametrize(
    ("layers", "substrate"),
    [
        ([("Si3N4", 0, 500)], "Si"),
        ([("Al2O3", 0, 500)], "Si"),
        ([("SiO2", 0, 500)], "Al"),
        ([("Au", 3), ("SiO2", 0, 500)], "Si"),
    ],
)
def test_another_stack_never_passes(oxide, tmp_path, rng, layers, substrate):
    other = design_of(write_recipe(tmp_path, layers, substrate=substrate))
    for thickness_nm in range(60, 125, 8):
        outcome = score(oxide, measured(other, [thickness_nm], rng))
        assert (outcome.verdict, outcome.measures) == (Verdict.REVIEW, {})
        assert outcome.misfit > 1


@pytest.mark.parametrize(
    ("layers", "where"),
    [
        ([("Si3N4", 3), ("SiO2", 0, 500)], "on top"),
        ([("Al2O3", 3), ("SiO2", 0, 500)], "on top"),
        ([("SiO2", 0, 500), ("Si3N4", 5)], "on the substrate"),
    ],
)
def test_a_thin_layer_that_the_recipe_lacks_is_named(oxide, tmp_path, rng, layers, where):
    other = design_of(write_recipe(tmp_path, layers))
    for thickness_nm in (88, 95, 102):
        outcome = score(oxide, measured(other, [thickness_nm], rng))
        assert outcome.findings["residual"] < 0.03
        assert outcome.verdict is Verdict.REVIEW
        assert f"a layer {where}" in outcome.reason


def test_a_denser_oxide_is_no_extra_layer_and_sigma_covers_its_error(oxide, oxide_design, rng):
    stack = oxide_design.stack()
    denser = replace(stack, index=stack.index + np.array([[0.02], [0]]))

    outcome = score(oxide, measured(oxide_design, [100], rng, stack=denser))

    assert outcome.verdict is Verdict.PASS
    assert 1.5 < abs(outcome.findings["thickness_nm"][0] - 100) < 1.5 * outcome.findings["sigma_nm"][0]


@pytest.mark.parametrize("cauchy_b", [0, 0.007])
def test_an_oxide_of_another_dispersion_is_no_extra_layer(oxide, tmp_path, rng, cauchy_b):
    constants = f"[materials]\nglass = {{ cauchy = [{1.46 - 2.5 * cauchy_b}, {cauchy_b}] }}"
    other = design_of(write_recipe(tmp_path, [("glass", 0, 500)], bottom=constants))
    for thickness_nm in (94, 100, 106):
        assert score(oxide, measured(other, [thickness_nm], rng)).verdict is Verdict.PASS


@pytest.mark.parametrize("file", ["ots_sio2_1mm_02262007.dat", "bare_si_12222006.dat"])
@pytest.mark.parametrize("range_nm", [(300, 600), (400, 800), (380, 1000)])
def test_part_of_a_real_oxides_spectrum_shows_no_extra_layer(oxide, data, file, range_nm):
    whole = next(oxide.kind.play(data / "film/measured" / file, oxide.bundle, {}))
    in_range = whole.wavelength_nm == whole.wavelength_nm.clip(*range_nm)
    for angle_deg in np.unique(whole.angle_deg):
        rows = in_range & (whole.angle_deg == angle_deg)
        part = {name: getattr(whole, name)[rows] for name in ("wavelength_nm", "psi_deg", "delta_deg")}
        assert score(oxide, Spectrum(angle_deg=angle_deg, **part)).cause == "thickness"


def test_a_misfit_names_the_slips_that_could_cause_it(oxide, oxide_design, rng):
    spectrum = as_angles(measured(oxide_design, [100], rng))
    in_radians = {name: np.radians(getattr(spectrum, name)) for name in ("psi_deg", "delta_deg")}
    reversed_sign = {"delta_deg": -spectrum.delta_deg}

    first, second = (score(oxide, spectrum.model_copy(update=each)) for each in (in_radians, reversed_sign))

    assert "65 degrees was assumed. Are psi and delta in radians?" in first.reason
    assert "sign of delta reversed" in second.reason


def test_a_pass_keeps_little_evidence_and_any_other_verdict_all_its_rows(oxide, oxide_design, rng):
    good, bad = (score(oxide, measured(oxide_design, [nm], rng, rows=991)).evidence for nm in (100, 120))
    assert (good["signal"].shape, bad["signal"].shape) == ((3, 100), (3, 991))


def test_two_close_wavelengths_do_not_tell_the_fringe(oxide, oxide_design, rng):
    grid = Grid(np.array([400.0, 401.0]), np.full(2, 65.0), 3)
    for thickness_nm in range(91, 110, 3):
        outcome = score(oxide, measured(oxide_design, [thickness_nm], rng, grid=grid))
        assert outcome.verdict is Verdict.REVIEW
        assert "does not determine" in outcome.reason


@pytest.mark.parametrize(
    ("layers", "thickness_nm"),
    [([("W", 0, 400)], [250]), ([("SiO2", 0, 200), ("SiO2", 0, 200)], [80, 90])],
    ids=["opaque", "alike"],
)
def test_layers_that_light_cannot_tell_do_not_pass(tmp_path, rng, layers, thickness_nm):
    recipe = write_recipe(tmp_path, layers)
    outcome = score(built(recipe), measured(design_of(recipe), thickness_nm, rng))
    assert outcome.verdict is Verdict.REVIEW
    assert "does not determine" in outcome.reason


def test_a_film_just_beyond_its_range_is_not_reported_at_the_edge(tmp_path, rng):
    recipe = write_recipe(tmp_path, [("SiO2", 50, 100)])
    outcome = score(built(recipe), measured(design_of(recipe), [112], rng))
    assert (outcome.verdict, outcome.findings["thickness_nm"]) == (
        Verdict.REVIEW,
        [pytest.approx(112, abs=0.1)],
    )


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"wavelength_nm": [4000, 5000], "psi_deg": [30, 31], "delta_deg": [120, 121]}, "another unit"),
        ({"wavelength_nm": [400, 500], "reflectance": [0.3, 0.2]}, "takes ellipsometry"),
    ],
)
def test_a_reading_for_another_model_is_invalid(oxide, fields, cause):
    outcome = score(oxide, Spectrum(**fields))
    assert outcome.verdict is Verdict.INVALID
    assert cause in outcome.reason


def test_no_spectrum_is_incomplete(oxide):
    inspection = oxide.inspector.inspect()
    next(inspection)
    with pytest.raises(StopIteration) as stop:
        inspection.send(Signal.STOP)
    assert stop.value.value.verdict is Verdict.INCOMPLETE
