"""The shipped film models with their simulated tools, and their pictures."""

import io

import numpy as np
import pytest

from fabinspect.inspection import Outcome, Verdict, drive
from fabinspect.inspectors.film.demo import simulate
from fabinspect.inspectors.film.light.optics import Grid
from fabinspect.inspectors.film.pictures import draw
from fabinspect.inspectors.film.simulator import Fab
from fabinspect.offline import Model
from tests.inspectors.film.stacks import alternating, design_of, fab_of, measured, new_wafer, write_recipe


@pytest.fixture(scope="module")
def nand():
    return Model("nand-200")


@pytest.fixture(scope="module")
def reflectance():
    return Model("nand-200-reflectance")


def own_fab(model):
    grid = Grid.of(model.inspector.settings, model.bundle.arrays["network_nm"])
    return Fab(model.inspector.stack, grid, np.random.default_rng(0))


@pytest.mark.parametrize(("name", "pictures"), [("oxide-on-si", 1), ("nand-200", 2)])
def test_good_wafers_pass_and_faulty_ones_fail_and_are_drawn(name, pictures):
    model, rng = Model(name), np.random.default_rng(0)

    outcomes = [
        drive(model.inspector, simulate(model.bundle, rng, faulty=faulty)) for faulty in [False, True] * 3
    ]

    assert [outcome.verdict for outcome in outcomes] == [Verdict.PASS, Verdict.FAIL] * 3
    figures = draw(outcomes[-1])
    assert len(figures) == pictures
    for figure in figures.values():
        figure.savefig(io.BytesIO(), dpi=30)


def test_the_reflectance_model_passes_good_wafers_and_names_the_papers_layer_42():
    model, rng = Model("nand-200-reflectance"), np.random.default_rng(0)
    design = design_of(model.bundle.folder / "recipe.toml")
    thickness_nm = design.stack().thickness_nm - 5 * (np.arange(1, 201) == 42)

    good = [drive(model.inspector, simulate(model.bundle, rng, faulty=False)) for _ in range(5)]
    thin = model.inspector.score(measured(design, thickness_nm, rng, rows=741, noise=0.001))

    assert {outcome.verdict for outcome in good} == {Verdict.PASS}
    assert (thin.verdict, thin.findings["outlier_layers"]) == (Verdict.FAIL, [42])


def test_a_jump_in_a_layer_that_reflectance_barely_sees_does_not_pass():
    model, rng = Model("nand-200-reflectance"), np.random.default_rng(5)
    verdicts = [drive(model.inspector, simulate(model.bundle, rng, faulty=True)).verdict for _ in range(60)]
    assert set(verdicts) == {Verdict.FAIL, Verdict.REVIEW}


@pytest.mark.parametrize("layer", [2, 4, 196, 197, 199])
def test_a_jump_in_one_of_the_faintest_layers_does_not_pass(reflectance, layer):
    fab, rng = own_fab(reflectance), np.random.default_rng(layer)
    for size_nm in (-4.5, 4.5):
        spectrum, _ = new_wafer(fab, rng, size_nm * (np.arange(1, 201) == layer))
        assert reflectance.inspector.score(spectrum).verdict is not Verdict.PASS


@pytest.mark.parametrize("share", [0.025, 0.04, -0.06])
def test_a_period_that_changes_with_depth_at_a_fixed_ratio_does_not_pass(nand, share):
    design_nm = nand.inspector.stack.thickness_nm
    change_nm = np.pad(share * np.linspace(-1, 1, 195) * design_nm[2:-3], (2, 3))
    spectrum, _ = new_wafer(own_fab(nand), np.random.default_rng(0), change_nm)
    assert nand.inspector.score(spectrum).verdict is not Verdict.PASS


def test_an_invalid_reading_has_no_pictures():
    assert draw(Outcome.invalid("all zeros")) == {}


def test_the_papers_layer_42_is_named_at_another_angle(nand):
    design = design_of(nand.bundle.folder / "recipe.toml")
    thickness_nm = design.stack().thickness_nm - 5 * (np.arange(1, 201) == 42)
    grid = Grid(np.linspace(216, 905, 991), np.full(991, 70.0), 3)

    outcome = nand.inspector.score(
        measured(design, thickness_nm, np.random.default_rng(0), noise=0.001, grid=grid)
    )

    assert (outcome.verdict, outcome.findings["outlier_layers"]) == (Verdict.FAIL, [42])


def test_a_130_layer_spectrum_does_not_pass_as_200(nand, tmp_path):
    spectrum, _ = new_wafer(
        fab_of(design_of(write_recipe(tmp_path, alternating(130)))), np.random.default_rng(0)
    )
    outcome = nand.inspector.score(spectrum)
    assert (outcome.verdict, outcome.findings["outlier_layers"]) == (Verdict.REVIEW, [])


def test_a_few_wavelengths_do_not_pass_200_layers(nand):
    design = design_of(nand.bundle.folder / "recipe.toml")
    outcome = nand.inspector.score(
        measured(design, design.stack().thickness_nm, np.random.default_rng(0), rows=5)
    )
    assert outcome.verdict is Verdict.REVIEW
    assert "does not determine" in outcome.reason
