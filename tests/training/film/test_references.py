"""Building from references: on a simulated process that departs from the recipe, and on the public files."""

import numpy as np
import pytest

from fabinspect.errors import InputError
from fabinspect.inspection import Verdict, drive, replay
from fabinspect.inspectors.film.reading import Spectrum
from fabinspect_training.film.assess import assess
from fabinspect_training.labels import read_labels
from fabinspect_training.trainers import Case, Share
from tests.inspectors.film.stacks import (
    alternating,
    built,
    design_of,
    fab_of,
    new_wafer,
    reference_rows,
    write_labels,
    write_recipe,
)

LAYERS = 40
SMALL = "simulations = 1000"
NITRIDE_ON_OXIDE = [("Si3N4", 20, 120), ("SiO2", 10)]


def calibrated(folder, layers, top=SMALL, count=14, edit=lambda rows: None, **process):
    recipe = write_recipe(folder, layers, top=top)
    fab = fab_of(design_of(recipe), **process)
    rows = reference_rows(fab, folder, count)
    edit(rows)
    return built(recipe, write_labels(folder, rows)), fab


def spoil(rows):
    rows[2][0], rows[6][0] = rows[6][0], rows[2][0]
    rows[9][17] += 4


@pytest.fixture(scope="module")
def line(tmp_path_factory):
    return calibrated(tmp_path_factory.mktemp("line"), alternating(LAYERS), count=18, edit=spoil)


@pytest.fixture
def rng():
    return np.random.default_rng(2)


def jumps(**sizes_nm):
    return np.array([sizes_nm.get(f"layer_{i + 1}", 0) for i in range(LAYERS)])


def test_swapped_and_mistyped_references_are_named_and_no_others(line):
    notes = [text for text in line[0].bundle.files["README.md"].decode().splitlines() if "Left out" in text]

    assert len(notes) == 3
    assert "row 3 (site5.csv): its labels disagree with its spectrum (swapped with site1.csv?)" in notes[0]
    assert "row 7 (site1.csv)" in notes[1]
    assert "row 10 (site8.csv): its layer_17_nm is +" in notes[2]


def test_calibration_finds_the_instrument(line):
    found = line[0].inspector.settings.imperfections
    assert (found.bandwidth_nm, found.angle_spread_deg) == pytest.approx((3, 0.4), rel=0.1)


def test_new_wafers_pass_with_errors_that_their_sigma_covers(line, rng):
    model, fab = line
    spectra, truth_nm = zip(*(new_wafer(fab, rng) for _ in range(30)), strict=True)

    outcomes = list(map(model.inspector.score, spectra))

    error_nm = np.subtract([outcome.findings["thickness_nm"] for outcome in outcomes], truth_nm)
    assert {outcome.verdict for outcome in outcomes} == {Verdict.PASS}
    assert np.sqrt(np.square(error_nm).mean()) < 0.4 * np.std(truth_nm, axis=0).mean()
    assert 0.9 < (np.abs(error_nm) < 2 * np.array([o.findings["sigma_nm"] for o in outcomes])).mean() < 0.995


@pytest.mark.parametrize(
    ("sizes_nm", "named"),
    [
        ({"layer_1": 3}, [1]),
        ({"layer_40": -3}, [40]),
        ({"layer_8": -3, "layer_31": 5}, [8, 31]),
        ({"layer_20": 4, "layer_22": 4}, [20, 22]),
    ],
)
def test_outlier_layers_are_named_and_fail_with_no_limits(line, rng, sizes_nm, named):
    model, fab = line
    spectrum, truth_nm = new_wafer(fab, rng, jumps(**sizes_nm))

    outcome = model.inspector.score(spectrum)

    assert (outcome.verdict, sorted(outcome.findings["outlier_layers"])) == (Verdict.FAIL, named)
    assert outcome.findings["outlier_evidence"] == sorted(outcome.findings["outlier_evidence"], reverse=True)
    assert outcome.findings["thickness_nm"] == pytest.approx(truth_nm, abs=0.5)


@pytest.mark.parametrize(
    "change_nm",
    [2, 2 * (np.arange(LAYERS) % 2), 0.6 * np.sin(np.arange(LAYERS) ** 2)],
    ids=["thick", "thick nitride", "rough"],
)
def test_a_stack_far_outside_the_references_does_not_pass_though_it_fits(line, rng, change_nm):
    model, fab = line
    outcome = model.inspector.score(new_wafer(fab, rng, change_nm)[0])
    assert outcome.findings["residual"] < 0.003
    assert outcome.verdict is not Verdict.PASS


def test_a_calibrated_model_refuses_another_angle(line, rng):
    model, fab = line
    spectrum = new_wafer(fab, rng)[0].model_copy(update={"angle_deg": 70.0})
    outcome = drive(model.inspector, replay([spectrum]))
    assert outcome.verdict is Verdict.INVALID
    assert "calibrated at 65" in outcome.reason


def test_psi_and_delta_on_half_the_rows_give_the_same_layers(line, rng):
    model, fab = line
    spectrum, truth_nm = new_wafer(fab, rng)
    n, c, s = spectrum.ncs()[:, ::2]
    psi_deg, delta_deg = np.degrees([np.arctan2(np.hypot(c, s), n) / 2, np.arctan2(s, c)])

    outcome = model.inspector.score(
        Spectrum(wavelength_nm=spectrum.wavelength_nm[::2], psi_deg=psi_deg, delta_deg=delta_deg)
    )

    assert (outcome.verdict, outcome.findings["thickness_nm"]) == (
        Verdict.PASS,
        pytest.approx(truth_nm, abs=0.4),
    )


@pytest.mark.parametrize("layers", [NITRIDE_ON_OXIDE, alternating(20)], ids=["few", "many"])
def test_a_drifted_index_shows_as_misfit_and_new_references_cure_it(tmp_path_factory, rng, layers):
    old, _ = calibrated(tmp_path_factory.mktemp("old"), layers)
    new, drifted = calibrated(tmp_path_factory.mktemp("new"), layers, nitride_drift=0.05)
    spectrum, truth_nm = new_wafer(drifted, rng)

    before, after = old.inspector.score(spectrum), new.inspector.score(spectrum)

    assert (before.verdict, after.verdict) == (Verdict.REVIEW, Verdict.PASS)
    assert before.misfit > 1 > 0.6 > after.misfit
    assert after.findings["thickness_nm"][: len(truth_nm)] == pytest.approx(truth_nm, abs=0.25)


@pytest.mark.parametrize(
    ("top", "share"),
    [
        ("refine = false\nsimulations = 3000", 0.5),
        (f'method = "paper"\n{SMALL}\n[paper]\ncopies = 5\npenalties = [1000]', 1),
    ],
    ids=["unrefined", "paper"],
)
def test_a_network_alone_measures_and_still_guards(tmp_path, rng, top, share):
    model, fab = calibrated(tmp_path, alternating(20), top)
    spectra, truth_nm = zip(*(new_wafer(fab, rng) for _ in range(20)), strict=True)
    other = fab_of(design_of(write_recipe(tmp_path, alternating(14))))

    outcomes = list(map(model.inspector.score, spectra))

    error_nm = np.subtract([outcome.findings["thickness_nm"] for outcome in outcomes], truth_nm)
    assert {outcome.verdict for outcome in outcomes} == {Verdict.PASS}
    assert np.sqrt(np.square(error_nm).mean()) < share * np.sqrt(np.var(truth_nm, axis=0).mean())
    assert model.inspector.score(new_wafer(other, rng)[0]).verdict is Verdict.REVIEW
    assert model.inspector.score(new_wafer(fab, rng, jumps(layer_9=5)[:20])[0]).verdict is not Verdict.PASS


def drop_last_column(rows):
    for row in rows:
        row.pop()


def in_angstroms(rows):
    rows[4][1:] = [10 * nm for nm in rows[4][1:]]


def keep_three(rows):
    del rows[4:]


def lose_a_file(rows):
    rows[5][0] = "gone.csv"


def rotate_files(rows):
    files = [row[0] for row in rows[1:]]
    for row, file in zip(rows[1:], np.roll(files, 1), strict=True):
        row[0] = file


@pytest.mark.parametrize(
    ("layers", "edit", "message"),
    [
        (alternating(10), drop_last_column, "row 2: the labels need a column layer_10_nm"),
        (alternating(10), in_angstroms, "row 5: layer_1_nm is .* angstroms"),
        ([("Si3N4", 0, 60), ("SiO2", 10)], in_angstroms, "row 5: .* angstroms"),
        (alternating(10), keep_three, "too few references.* row 4 with 3 .* at least 10"),
        (alternating(10), lose_a_file, "row 6: there is no file .*gone.csv"),
        (alternating(20), rotate_files, "cannot be used|do not fit their labels"),
    ],
)
def test_bad_labels_are_refused_with_their_row_and_cause(tmp_path, layers, edit, message):
    with pytest.raises(InputError, match=message):
        calibrated(tmp_path, layers, edit=edit)


def test_angstroms_that_lie_within_a_wide_range_are_refused(tmp_path):
    rows = reference_rows(fab_of(design_of(write_recipe(tmp_path, [("Si3N4", 20, 40)]))), tmp_path, 6)
    in_angstroms(rows)
    with pytest.raises(InputError, match=r"row 5: .* angstroms"):
        built(write_recipe(tmp_path, [("Si3N4", 0, 500)]), write_labels(tmp_path, rows))


def test_the_public_reflectance_files_from_18_references(data, tmp_path):
    for name in ("nand_reflectance.toml", "nand_stack.csv"):
        (tmp_path / name).write_bytes((data / "film/recipes" / name).read_bytes())
    recipe = tmp_path / "nand_reflectance.toml"
    recipe.write_text(f"simulations = 2000\n{recipe.read_text()}")
    model = built(recipe, data / "film/nand_reflectance/references_18.csv")
    samples = read_labels(data / "film/nand_reflectance/checks.csv")[1::3]

    assessment = assess(model.bundle, [Case(sample, model.inspect(sample.file)) for sample in samples])

    bad, figures = sum(assessment.is_bad), assessment.figures
    assert 0 < bad < len(samples)
    assert figures["outliers_caught"] == Share(bad, bad)
    assert figures["outlier_layer_named_first"].hits >= 0.9 * bad
    assert figures["normal_wafers_passed"] == Share(len(samples) - bad, len(samples) - bad)
    assert figures["rmse_nm"] < 0.22
