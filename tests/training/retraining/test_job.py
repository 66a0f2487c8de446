import json

import numpy as np
import pytest

from fabinspect.protocol.replies import ModelId
from fabinspect.quality.audit import Signature
from fabinspect.store import bundles, lineups
from fabinspect_training import cli
from fabinspect_training.building import build_bundle
from fabinspect_training.labels import read_labels
from fabinspect_training.qualification.trial import run_trial
from fabinspect_training.retraining.regime import since_last_change
from tests.labelling.desk import Desk, command, read_rows
from tests.training.retraining.nitride import RECIPE, Nitride


@pytest.fixture(scope="module")
def process(tmp_path_factory):
    return Nitride(tmp_path_factory.mktemp("nitride"))


def labelled(desk, wafers, sites=1):
    rows = ["id,layer_1_nm"]
    for number, (spectrum, tem_nm) in enumerate(wafers):
        desk.measure(f"m{number}", spectrum, lot="L", wafer=str(number // sites))
        rows.append(f"m{number},{tem_nm}")
    desk.label("\n".join(rows))


def retrain(desk, *options):
    return command(cli.app, "retrain", desk.config, "t", "--jobs", 1, *options)


def test_a_candidate_built_from_shuffled_labels_is_rejected_with_the_reason(process, tmp_path):
    desk = Desk(tmp_path, process.handbook.bundle.folder)
    spectra, tem_nm = zip(*process.wafers(40, seed=1), strict=True)
    labelled(desk, zip(spectra, np.roll(tem_nm, 1), strict=True))  # as when a column slips by a row

    job = retrain(desk)

    assert job.exit_code == 1
    assert "is rejected" in job.stdout
    assert "its answers do not follow the labels" in job.stdout
    assert "nothing has changed" in retrain(desk).stdout


def test_models_are_compared_on_whole_wafers_that_neither_was_trained_on(process, tmp_path):
    wafers = process.wafers(40, seed=2)
    desk = Desk(tmp_path, process.calibrated("seen", wafers[:24]))
    labelled(desk, wafers, sites=2)

    job = retrain(desk)

    assert (job.exit_code, "not shown to be lower" in job.stdout) == (1, True)
    [run] = desk.state_dir.glob("retraining/t/*/")
    training, held_out = (
        {int(row["wafer"]) for row in read_rows(run / "data" / name)}
        for name in ("train.csv", "held-out.csv")
    )
    assert (len(held_out), min(held_out) >= 12, training & held_out) == (6, True, set())
    report = json.loads((run / "report.json").read_text())
    assert (report["measurements"], report["trained_on"], report["against"]["trained_on"]) == (12, 0, 0)

    retrain(desk, "--again")
    assert json.loads((run / "report.json").read_text())["model"] == report["model"]


def test_the_job_says_when_it_has_too_little_to_go_on(process, tmp_path):
    desk = Desk(tmp_path, process.handbook.bundle.folder)
    assert "no labelled measurements" in retrain(desk).stdout
    labelled(desk, process.wafers(20, seed=3), sites=5)
    assert "too few labels" in retrain(desk).stdout
    lost = retrain(desk, "--recipe", tmp_path / "lost.toml")
    assert (lost.exit_code, "lost.toml: No such file" in lost.stderr) == (2, True)


def test_only_wafers_since_the_process_last_changed_are_kept(process):
    steady, drifted = process.wafers(30, seed=5), process.wafers(12, seed=6, drift=0.02)
    biased = [(spectrum, tem_nm + 1) for spectrum, tem_nm in process.wafers(12, seed=7)]
    histories = [
        (steady, 30),
        (steady + drifted, 12),
        (drifted + steady, 30),
        (steady + biased, 12),
        (steady[:20] + drifted + steady[20:], 10),
    ]
    for number, (wafers, kept) in enumerate(histories):
        samples = read_labels(process.references(f"history-{number}", wafers))
        recent = since_last_change(run_trial(process.handbook, samples))
        assert [sample.file for sample in recent] == [sample.file for sample in samples[-kept:]]


def test_the_candidate_keeps_the_limits_of_a_promoted_model(process, tmp_path):
    desk = Desk(tmp_path, process.handbook.bundle.folder)
    labelled(desk, process.wafers(10, seed=8))
    (tmp_path / "tight.toml").write_text(RECIPE.replace("[54, 66]", "[55, 65]"))
    tight = build_bundle(tmp_path / "tight.toml", tmp_path / "tight")
    bundles.keep(desk.state_dir, tight)
    promoted = lineups.standing(desk.db, "t").promoted(ModelId.of(tight))
    lineups.record(desk.db, "t", "promote", promoted, Signature(who="test"))

    assert retrain(desk).exit_code == 1

    [recipe] = desk.state_dir.glob("retraining/t/*/t-*/recipe.toml")
    assert "[55, 65]" in recipe.read_text()
