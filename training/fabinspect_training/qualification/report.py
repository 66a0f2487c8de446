"""Writing `report.json`, and `report.html` with its pictures."""

import dataclasses
import math
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jinja2
import pydantic_core
from matplotlib.figure import Figure

from fabinspect.exports.report import Report
from fabinspect.inspection import Verdict
from fabinspect_training.qualification.contest import contest
from fabinspect_training.qualification.summary import summarise
from fabinspect_training.qualification.trial import Trial

PICTURES = "report-pictures"
WORST_SHOWN = 5
TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("fabinspect_training.qualification", "."), autoescape=True
)


def write_report(out: Path, trial: Trial, against: Trial | None = None) -> dict[str, Any]:
    trials = [trial, against] if against else [trial]
    report, *others = summaries = [summarise(each) for each in trials]
    if against:
        report |= {"against": others[0], "contest": dataclasses.asdict(contest(trial, against))}
    shutil.rmtree(out / PICTURES, ignore_errors=True)
    pictures, worst = Report(out / PICTURES), worst_first(trial)[:WORST_SHOWN]
    for index in worst:
        sample, outcome = trial.cases[index]
        pictures.add(trial.model.result(Path(sample.columns["file"]), outcome), outcome)
    _draw_errors(trials).savefig(out / PICTURES / "errors.png")
    page = TEMPLATES.get_template("report.html").render(
        report=report,
        summaries=summaries,
        pictures=PICTURES,
        worst=[
            (report["cases"][index], section) for index, section in zip(worst, pictures.sections, strict=True)
        ],
    )
    (out / "report.html").write_text(page, "utf-8")
    (out / "report.json").write_bytes(pydantic_core.to_json(report, indent=1, inf_nan_mode="null"))
    return report


def describe(report: dict[str, Any]) -> Iterator[str]:
    """The gist of a report, for a terminal."""
    verdicts = ", ".join(f"{count} {verdict}" for verdict, count in report["verdicts"].items() if count)
    yield f"{report['model']['name']} on {report['measurements']} measurements: {verdicts}"
    for name in report["figures"]:
        if isinstance(report[name], int | float):
            interval = report["intervals"].get(name)
            yield f"  {name} {report[name]:.3g}" + (
                " ({:.3g} to {:.3g})".format(*interval) if interval else ""
            )
    yield from report["cautions"]
    if "contest" in report:
        finding = "better" if report["contest"]["is_better"] else "not shown to be better"
        yield f"It is {finding} than {report['against']['model']['name']}:"
        yield from (f"  {reason}" for reason in report["contest"]["reasons"])


def worst_first(trial: Trial) -> list[int]:
    """Wrong passes lead. Then the largest errors and the cases with no answer take turns."""
    errors, truths = trial.assessment.errors, trial.truths
    erring = sorted((i for i, error in enumerate(errors) if error), key=lambda i: -(errors[i] or 0))
    unanswered = [i for i, error in enumerate(errors) if error is None]
    turns = {index: turn for queue in (erring, unanswered) for turn, index in enumerate(queue)}
    escaped = {
        i for i, (_, outcome) in enumerate(trial.cases) if truths[i] and outcome.verdict is Verdict.PASS
    }
    return sorted(escaped | turns.keys(), key=lambda i: (i not in escaped, turns.get(i, math.inf), i))


def _draw_errors(trials: list[Trial]) -> Figure:
    figure = Figure(figsize=(9, 3), layout="constrained")
    axes = figure.subplots()
    for trial, marker in zip(trials, "ox", strict=False):
        errors = [math.nan if error is None else error for error in trial.assessment.errors]
        name = trial.model.bundle.manifest.name.replace("$", r"\$")
        axes.plot(range(1, len(errors) + 1), errors, marker, markersize=4, clip_on=False, label=f" {name}")
    axes.set(
        xlabel="measurement, in the order of the labels",
        ylabel=trials[0].assessment.error_name,
        ylim=(0, None),
    )
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    return figure
