import json
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import fabinspect.cli
from fabinspect.errors import InputError
from fabinspect.inspection import Verdict
from fabinspect_training import cli
from fabinspect_training.labels import read_labels
from fabinspect_training.qualification.contest import contest
from fabinspect_training.qualification.intervals import exact_interval, intervals, trials_to_claim
from fabinspect_training.qualification.trial import run_trial
from fabinspect_training.trainers import Case, Share
from tests.labelling.desk import command, read_rows
from tests.training.retraining.nitride import Nitride


@pytest.fixture(scope="module")
def process(tmp_path_factory):
    return Nitride(tmp_path_factory.mktemp("nitride"))


@pytest.fixture(scope="module")
def trial(process):
    return run_trial(process.handbook, read_labels(process.references("trial", process.wafers(40, seed=4))))


def qualify(model, labels, out, *options):
    command(cli.app, "qualify", model, "--data", labels, "--out", out, "--jobs", 1, *options)
    return json.loads((out / "report.json").read_text())


def answering(trial, thickness_nm):
    """The same trial with other answers."""
    outcomes = [
        replace(o, findings={**o.findings, "thickness_nm": [nm, 10]})
        for (_, o), nm in zip(trial.cases, thickness_nm, strict=True)
    ]
    return replace(trial, cases=[Case(case.sample, o) for case, o in zip(trial.cases, outcomes, strict=True)])


def test_the_report_has_the_verdicts_and_figures_of_inspect(process, tmp_path):
    labels = process.references("wide", process.wafers(24, seed=1, spread_nm=5))
    (labels.parent / "<b>.csv").write_text("no spectrum")
    labels.write_text(labels.read_text() + "\n<b>.csv,60")
    rows, model = read_rows(labels), process.handbook.bundle.folder

    report = qualify(model, labels, tmp_path)

    printed = command(
        fabinspect.cli.app, "inspect", model, *(labels.parent / row["file"] for row in rows), "--json"
    )
    results = list(map(json.loads, printed.stdout.splitlines()))
    errors_nm = [
        r["findings"]["thickness_nm"][0] - float(row["layer_1_nm"])
        for r, row in zip(results[:-1], rows, strict=False)
    ]
    assert [case["verdict"] for case in report["cases"]] == [result["verdict"] for result in results]
    assert +Counter(report["verdicts"]) == Counter(result["verdict"] for result in results)
    assert (report["measurements"], len(+Counter(report["verdicts"]))) == (25, 3)
    assert report["rmse_nm"] == pytest.approx(np.sqrt(np.mean(np.square(errors_nm))))
    assert report["bias_nm"] == pytest.approx(np.mean(errors_nm))
    low, high = report["intervals"]["rmse_nm"]
    assert low < report["rmse_nm"] < high
    assert any("takes 299 good samples" in caution for caution in report["cautions"])
    page = (tmp_path / "report.html").read_text()
    assert "&lt;b&gt;.csv" in page
    assert "<b>" not in page
    assert all((tmp_path / part.split('"')[0]).is_file() for part in page.split('<img src="')[1:])


def test_it_sets_two_models_side_by_side_and_notices_training_data(process, tmp_path):
    seen, fresh = process.wafers(6, seed=2, drift=0.02), process.wafers(6, seed=3, drift=0.02)
    model = process.calibrated("drifted", seen)

    report = qualify(
        model,
        process.references("mixed", seen + fresh),
        tmp_path,
        "--against",
        process.handbook.bundle.folder,
    )

    assert report["rmse_nm"] < 0.2 < 1 < report["against"]["rmse_nm"]
    assert report["contest"]["is_better"]
    assert [case["trained_on"] for case in report["cases"]] == [True] * 6 + [False] * 6
    assert "was trained on 6 of these 12 files" in (tmp_path / "report.html").read_text()


def test_wrong_labels_and_models_are_refused(process, tmp_path):
    labels = process.references("wrong", process.wafers(2, seed=1))
    with pytest.raises(InputError, match="different kinds"):
        qualify("oxide-on-si", labels, tmp_path, "--against", "die-to-die")
    labels.write_text("file,layer_1_nm\n0.csv,60\n1.csv,thick\n")
    with pytest.raises(InputError, match="row 3: layer_1_nm"):
        qualify("oxide-on-si", labels, tmp_path)
    assert not list(tmp_path.iterdir())


def test_claims_take_the_published_counts():
    assert (trials_to_claim(0.01), trials_to_claim(0.1)) == (299, 29)
    # Newcombe, Statistics in Medicine 17, 857 (1998), table II.
    assert exact_interval(Share(81, 263)) == pytest.approx((0.2527, 0.3676), abs=1e-4)
    assert exact_interval(Share(0, 20)) == pytest.approx((0, 0.1684), abs=1e-4)


def test_more_sites_of_the_same_wafers_do_not_narrow_an_interval(trial):
    repeated = replace(trial, cases=list(trial.cases) * 5)
    once, often = (intervals(each, each.figures(each.cases)) for each in (trial, repeated))
    assert often["bias_nm"] == pytest.approx(once["bias_nm"])
    assert np.ptp(once["bias_nm"]) == pytest.approx(2 * 1.96 * 0.1 / np.sqrt(40), rel=0.3)


def test_a_model_that_only_learnt_the_mean_of_muddled_labels_does_not_win(trial):
    found_nm = [outcome.findings["thickness_nm"][0] for _, outcome in trial.cases]
    measuring, guessing = answering(trial, np.roll(found_nm, 1)), answering(trial, [np.mean(found_nm)] * 40)

    [reason] = contest(guessing, measuring).reasons

    assert "do not follow the labels" in reason
    assert contest(trial, guessing).is_better
    assert not contest(trial, trial).is_better


def labelled(trial, labels_nm):
    cases = [
        Case(replace(sample, columns={**sample.columns, "layer_1_nm": str(nm)}), outcome)
        for (sample, outcome), nm in zip(trial.cases, labels_nm, strict=False)
    ]
    return replace(trial, cases=cases)


def test_one_odd_sample_among_like_ones_is_enough_to_win_and_none_is_not(trial):
    def perfect_against_biased(labels_nm):
        few = labelled(trial, labels_nm)
        return contest(answering(few, labels_nm), answering(few, np.add(labels_nm, 0.5)))

    assert perfect_against_biased([60, 60, 60, 60, 60, 62]).is_better
    [reason] = perfect_against_biased([60] * 6).reasons
    assert "labels hardly vary" in reason


def test_one_more_wrong_pass_outweighs_a_lower_error(trial):
    sample, outcome = trial.cases[0]
    failed = replace(sample, columns={**sample.columns, "decision": "fail"})
    candidate = replace(trial, cases=[Case(failed, outcome), *trial.cases[1:]])
    rough = answering(candidate, [65] * 40)
    rough.cases[0] = Case(failed, replace(rough.cases[0].outcome, verdict=Verdict.FAIL))

    assert contest(candidate, rough).reasons == ["it has more wrong passes: 1 against 0"]


def test_qualifying_imports_no_torch():
    script = (
        "import sys, fabinspect_training.cli, fabinspect_training.qualification.report\n"
        "from fabinspect.inspectors import KINDS\n"
        "from fabinspect_training.trainers import assessor\n"
        "list(map(assessor, KINDS))\n"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
