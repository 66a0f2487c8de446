import tomllib

import numpy as np
import pytest
from typer.testing import CliRunner

from fabinspect.errors import InputError
from fabinspect.inspectors.layout.geometry.layer import Layer
from fabinspect.inspectors.layout.settings import Settings
from fabinspect.inspectors.layout.twin.process import Process
from fabinspect.inspectors.layout.twin.sem import printed
from fabinspect.offline import Model
from fabinspect_training.building import build_bundle
from fabinspect_training.labels import read_labels
from fabinspect_training.layout.adaptation import sem_calibration
from fabinspect_training.layout.assess import assess
from fabinspect_training.layout.commands import app
from fabinspect_training.trainers import Case, Share
from tests.inspectors.layout.layouts import flat, shipped, tally

TINY = """
kind = "layout"
method = "paper"
[library]
paper_patterns = 0
marginal_patterns = 6
image_tiles = 2
held_out_image_tiles = 2
[training]
risk_steps = 20
image_steps = 4
fine_tune_steps = 2
label_steps = 50
paper_width = 2
"""


def line_ends(gaps_nm):
    """A line every 300 nm in y, each cut at x = 300 nm."""
    halves = [(0, 300 * n - 30, 300 - gap / 2, 300 * n + 30) for n, gap in enumerate(gaps_nm)]
    return flat(halves + [(600 - x1, y0, 600, y1) for _, y0, x1, y1 in halves])


def labelled(folder, gaps_nm, rows):
    (folder / "ends.gds").write_bytes(line_ends(gaps_nm))
    (folder / "seen.csv").write_text("x_um,y_um,class\n" + rows)
    (folder / "labels.csv").write_text("file,cell,layer,hotspots\nends.gds,TOP,1/0,seen.csv\n")
    (folder / "recipe.toml").write_text(TINY)
    return folder / "labels.csv"


def test_labels_teach_a_failure_that_the_twin_lacks(tmp_path):
    labels = labelled(tmp_path, [30, 120, 30, 120], "0.3,0,bridge\n0.3,0.6,Bridge\n")
    bundle = build_bundle(tmp_path / "recipe.toml", tmp_path / "model", labels)
    (tmp_path / "new.gds").write_bytes(line_ends([120, 30, 120]))
    outcome = Model(bundle.folder).inspect(tmp_path / "new.gds")
    assert not shipped().inspect(tmp_path / "new.gds").findings["hotspots"]
    assert tally([(300, 300, "bridge")], outcome.findings["hotspots"]) == (1, 0)
    assert bundle.network("image").inputs == ["physics"]
    assert outcome.evidence["closeups"][0]["attribution"].shape == (128, 128)


@pytest.mark.parametrize(
    ("rows", "words"), [("0.3,0,short\n", "row 2: class"), ("300,0,bridge\n", "outside")]
)
def test_bad_labels_are_named(tmp_path, rows, words):
    labels = labelled(tmp_path, [4], rows)
    with pytest.raises(InputError, match=words):
        build_bundle(tmp_path / "recipe.toml", tmp_path / "model", labels)


def test_assessment_counts_captures_and_false_hotspots_by_class(tmp_path):
    (sample,) = read_labels(labelled(tmp_path, [4, 4, 100], "0.3,0,bridge\n0.3,0.6,pinch\n"))
    assessment = assess(shipped().bundle, [Case(sample, shipped().inspect(sample.file))])
    assert assessment.figures["capture_bridge"] == Share(1, 1)
    assert assessment.figures["capture_pinch"] == Share(0, 1)
    assert assessment.figures["false_hotspots_bridge"] == Share(1, 2)
    assert assessment.errors == [2]


def test_stages_are_drawn(tmp_path):
    labelled(tmp_path, [4], "")
    arguments = ["stages", str(tmp_path / "ends.gds"), "--at", "0.3,0", "--out", str(tmp_path / "stages.png")]
    assert CliRunner().invoke(app, arguments).exit_code == 0
    assert (tmp_path / "stages.png").stat().st_size > 100_000


def test_calibration_to_one_real_image_predicts_the_closed_holes_of_another(data):
    sem, settings = data / "layout/sem", shipped().bundle.settings(Settings)
    layer = Layer((sem / "pcm_clips.oas").read_bytes())
    _, fitted, _, other = sem_calibration.read_views(sem / "registration.json", layer, settings, 1360)
    process, (agreement,) = sem_calibration.calibrate([fitted], settings.process)
    assert agreement.after > agreement.before + 0.1
    assert Process(**tomllib.loads(sem_calibration.as_toml(process))["process"]) == process

    holes = np.genfromtxt(sem / "holes_CL_007.csv", delimiter=",", names=True, dtype=None, encoding="utf-8")
    holes = holes[holes["label"] != "unsure"]
    rows, columns = (holes["y_nm"] - other.box.bottom) // 4, (holes["x_nm"] - other.box.left) // 4
    resist = printed(sem_calibration.virtual_image(other, process, settings.wall_bias_nm), process.sem)
    assert (resist[rows.astype(int), columns.astype(int)] == (holes["label"] == "closed")).mean() > 0.85
