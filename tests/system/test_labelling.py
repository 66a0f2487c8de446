"""Each kind from its tool, through labels and an export, to a new model and its report."""

import json

import numpy as np
import pytest

import fabinspect.cli
from fabinspect.inspection import replay
from fabinspect.inspectors.ars.simulator import nanograss, scatter
from fabinspect.inspectors.ars.tool.goniometer import SimulatedGoniometer, steer
from fabinspect.inspectors.ars.tool.motion import Motion
from fabinspect.inspectors.frames.simulator.dies import random_pair
from fabinspect.inspectors.layout.geometry.strokes import write
from fabinspect.inspectors.layout.reading import Submission
from fabinspect.inspectors.layout.simulator import grating
from fabinspect.labelling.exporting import write_rows
from fabinspect.offline import Model
from fabinspect_training import cli
from tests.labelling.desk import command, spectrum

FILM = """
instrument = { measures = "ellipsometry", angles_deg = [65], wavelength_nm = [300, 900] }
stack = { substrate = "Si", layers = [{ material = "SiO2", thickness_nm = 100, range_nm = [50, 150] }] }
"""
ARS = "limits.max_vacancy_percent = 10"
FRAMES = 'mode = "die-to-die"\nlimits.false_fail_rate = 0.2'
LAYOUT = """
method = "paper"
library = { paper_patterns = 0, marginal_patterns = 4, image_tiles = 2, held_out_image_tiles = 2 }
training = { risk_steps = 2, image_steps = 2, fine_tune_steps = 1, label_steps = 2, paper_width = 2 }
"""


def films(rng):
    model = Model("oxide-on-si")
    for nm in [95, 100, 105, 85, 115, 98]:
        yield replay([spectrum(model, nm, seed=nm)]), {"layer_1_nm": nm + rng.normal(0, 0.1)}


def scans(rng):
    for level in [0, 40] * 5:
        image = scatter.simulate(nanograss.Nanograss(), level, rng)
        yield steer(SimulatedGoniometer(image, Motion())), {"vacancy_percent": level}


def dies(rng):
    for defects in [0, 0, 0, 2, 0, 0, 1, 0]:
        pair, places = random_pair(rng, defects=defects)
        yield replay([pair]), {"defects": [{"x_px": x, "y_px": y} for x, y in places]}


def layouts(rng):
    for count in [0, 2]:
        strokes, faults = grating(rng, count, size_nm=1800)
        seen = [{"x_um": x / 1000, "y_um": y / 1000, "class": name} for x, y, name in faults]
        yield replay([Submission(layout=write(strokes, "TOP"))]), {"hotspots": seen}


@pytest.mark.parametrize(
    ("model", "samples", "recipe"),
    [
        ("oxide-on-si", films, FILM),
        ("zno-nanograss", scans, ARS),
        ("die-to-die", dies, FRAMES),
        ("nil-risk", layouts, LAYOUT),
    ],
    ids=["film", "ars", "frames", "layout"],
)
async def test_label_export_build_and_qualify(new_agent, broker, tmp_path, model, samples, recipe):
    agent, results, rows = new_agent({"t": model}).start(), [], []
    async with broker.client("t") as client:
        for number, (playback, label) in enumerate(samples(np.random.default_rng(0))):
            results.append(await client.play(playback, lot="L", wafer=str(number)))
            for column, marks in label.items():
                if isinstance(marks, list):
                    label[column] = f"{number}.csv" if marks else ""
                    write_rows(tmp_path / f"{number}.csv", marks)
            rows.append({"id": results[-1].id, **label})
    write_rows(tmp_path / "late.csv", rows)
    (tmp_path / "recipe.toml").write_text(f'kind = "{results[0].kind}"\n{recipe}')
    data = ["--data", tmp_path / "export/labels.csv", "--jobs", 1]

    command(fabinspect.cli.app, "labels", "import", agent.config, "t", tmp_path / "late.csv")
    command(fabinspect.cli.app, "labels", "export", agent.config, "t", "--out", tmp_path / "export")
    command(cli.app, "build", tmp_path / "recipe.toml", *data, "--out", tmp_path / "new")
    command(cli.app, "qualify", model, "--against", tmp_path / "new", *data, "--out", tmp_path / "report")

    report = json.loads((tmp_path / "report/report.json").read_text())
    assert [case["verdict"] for case in report["cases"]] == [result.verdict for result in results]
    assert report["verdicts_by_truth"].keys() == {"good", "bad"}
    assert report["wrong_pass_rate"] == 0
    assert (report["trained_on"], report["against"]["trained_on"]) == (0, len(results))
    assert report["against"]["verdicts"]["invalid"] == 0
    assert command(fabinspect.cli.app, "replay", agent.config, "t", model, "--jobs", 1).exit_code == 0
