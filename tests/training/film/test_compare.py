import json

import numpy as np
import pytest
from typer.testing import CliRunner

from fabinspect.errors import InputError
from fabinspect.inspectors.film.files import save
from fabinspect.inspectors.film.light.optics import Grid
from fabinspect.inspectors.film.simulator import Fab
from fabinspect.offline import Model
from fabinspect.strict import read_toml
from fabinspect_training.building import build_bundle
from fabinspect_training.film.commands import app
from fabinspect_training.film.design import Design
from fabinspect_training.film.recipe import FilmRecipe

LAYERS = 12
RECIPE = """
kind = "film"
simulations = 600
instrument = { measures = "ellipsometry", angles_deg = [65], wavelength_nm = [300, 900] }
stack = { substrate = "Si", layers_file = "stack.csv" }
paper = { copies = 4, epochs = 2, outliers = { copies = 5, simulations = 100 } }
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Six wafers of references, and eight others of which every second has its layer 5 thinner by 5 nm."""
    folder = tmp_path_factory.mktemp("process")
    (folder / "recipe.toml").write_text(RECIPE)
    pair = "SiO2,30,22,38\nSi3N4,30,22,38\n"
    (folder / "stack.csv").write_text("material,thickness_nm,min_nm,max_nm\n" + pair * (LAYERS // 2))
    design, rng = Design.of(read_toml(FilmRecipe, folder / "recipe.toml")), np.random.default_rng(0)
    fab = Fab(design.stack(), Grid.of(design.settings, np.linspace(300, 900, 121)), rng)

    def row(name, wafer, outlier):
        thickness_nm = fab.site(wafer, rng)
        thickness_nm[4] -= 5 * outlier
        file = save([fab.measure(wafer, thickness_nm, rng)], folder / name)["file"]
        return ",".join([file, name[:2], *map(str, thickness_nm)])

    header = ",".join(["file", "wafer", *(f"layer_{i + 1}_nm" for i in range(LAYERS))])
    wafers = [fab.wafer(rng) for _ in range(14)]
    references = [row(f"r{w}-{site}", wafers[w], False) for w in range(6) for site in range(4)]
    checks = [row(f"c{w}", wafers[6 + w], w % 2) + (",5" if w % 2 else ",") for w in range(8)]
    (folder / "references.csv").write_text("\n".join([header, *references]))
    (folder / "one_wafer.csv").write_text("\n".join([header, *references[:4]]))
    (folder / "checks.csv").write_text("\n".join([header + ",outlier_layer", *checks]))
    (folder / "unseen.csv").write_text("\n".join([header, *checks[::2]]))
    return folder


def run(command, folder, *options, data="references.csv"):
    arguments = [command, folder / "recipe.toml", "--data", folder / data, "--jobs", 1, *options]
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def compared(folder, *options):
    return [json.loads(line) for line in run("compare", folder, "--json", *options).splitlines()]


def test_the_default_wins_both_splits_and_the_random_one_flatters_the_ridge(folder):
    rmse_nm = {(row["split"], row["method"]): row["rmse_nm"] for row in compared(folder)}
    for split in ("random", "by wafer"):
        assert rmse_nm[split, "default"] < rmse_nm[split, "mean of the references"]
        assert (
            rmse_nm[split, "default"]
            < rmse_nm[split, "ridge, in hindsight"]
            <= rmse_nm[split, "ridge, tuned"]
        )
    assert rmse_nm["random", "ridge, tuned"] < rmse_nm["random", "mean of the references"]
    assert rmse_nm["random", "ridge, tuned"] < rmse_nm["by wafer", "ridge, tuned"]


def test_a_test_set_is_scored_by_every_method_asked_for(folder):
    table = run("compare", folder, "--test", folder / "unseen.csv", "--model", "nn2")
    assert table.count("test set") == 6
    assert "nn2" in table


def test_outliers_give_the_papers_curve_and_the_defaults_point(folder):
    *curve, default = compared(folder, "--test", folder / "checks.csv")
    assert (default["sensitivity"], default["specificity"], default["exact_layer"]) == (1, 1, 1)
    sensitivity, specificity = ([row[name] for row in curve] for name in ("sensitivity", "specificity"))
    assert (sensitivity, specificity) == (sorted(sensitivity, reverse=True), sorted(specificity))
    assert sensitivity[0] == specificity[-1] == 1 > sensitivity[-1]


def test_one_wafer_cannot_be_split_by_wafer(folder):
    with pytest.raises(InputError, match="at least two wafers"):
        run("compare", folder, data="one_wafer.csv")


def test_the_study_writes_its_figures(folder, tmp_path):
    run("study", folder, "--out", tmp_path, "--repeats", 3, "--model", "svr")
    study = json.loads((tmp_path / "study.json").read_text())
    assert {name.split()[0] for name in study["validation_rmse_nm"]} == {"ridge", "svr"}
    assert np.mean(study["layer_rmse_nm"]) == pytest.approx(study["rmse_nm"])
    assert (tmp_path / "study.png").read_bytes().startswith(b"\x89PNG")


def test_a_recipe_selects_the_papers_detector(folder, tmp_path):
    recipe = 'method = "paper"' + RECIPE.replace("paper = {", 'paper = { task = "outliers",')
    (folder / "paper.toml").write_text(recipe.replace("copies = 5", "threshold_nm = 2, copies = 5"))
    build_bundle(folder / "paper.toml", tmp_path / "bundle", folder / "references.csv")
    normal, outlier = map(Model(tmp_path / "bundle").inspect, (folder / "c0.csv", folder / "c1.csv"))
    assert (normal.verdict, outlier.verdict) == ("pass", "fail"), outlier.reason
    assert outlier.findings["outlier_layers"][0] == 5
