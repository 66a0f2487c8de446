from pathlib import Path
from typing import Annotated

import typer

from fabinspect.cli import shell


def qualify(
    model: shell.Model,
    data: Annotated[Path, typer.Option(metavar="LABELS.csv", help="Labelled measurements to test on.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where report.html and report.json go.")],
    against: Annotated[str | None, typer.Option(metavar="MODEL", help="A second model to compare.")] = None,
    max_seconds: shell.MaxSeconds = None,
    jobs: shell.Jobs = None,
    cluster: shell.Cluster = None,
) -> None:
    """Gather the evidence for signing a model off."""
    from fabinspect.errors import InputError
    from fabinspect.offline import Model
    from fabinspect.parallel import workers
    from fabinspect_training.labels import read_labels
    from fabinspect_training.qualification.report import describe, write_report
    from fabinspect_training.qualification.trial import run_trial

    samples = read_labels(data)
    models = [Model(name) for name in (model, against) if name is not None]
    if len({each.bundle.manifest.kind for each in models}) > 1:
        raise InputError(f"{model} and {against} are models of different kinds, so they cannot be compared")
    out.mkdir(parents=True, exist_ok=True)
    with workers(jobs, cluster):
        trials = [run_trial(each, samples, max_seconds) for each in models]
    for line in describe(write_report(out, *trials)):
        typer.echo(line)
    typer.echo(f"Report: {out / 'report.html'}")
