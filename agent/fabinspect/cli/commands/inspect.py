from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from fabinspect.cli import shell


def inspect(
    model: shell.Model,
    files: shell.Files,
    as_json: shell.Json = False,
    report: Annotated[Path | None, typer.Option(metavar="DIR", help="Write pictures and a page.")] = None,
    reference: shell.Reference = None,
    layer: shell.Layer = None,
    cell: shell.Cell = None,
    region: shell.Region = None,
    max_seconds: shell.MaxSeconds = None,
    jobs: shell.Jobs = None,
    cluster: shell.Cluster = None,
) -> None:
    """Score files with no broker.

    Ends with 0 if all pass, 1 if any is fail, review or incomplete, and 2 if any is invalid.
    """
    with shell.starting_up():
        from fabinspect.batch import Task, inspect_each
        from fabinspect.cli.printing import printing
        from fabinspect.offline import Model
        from fabinspect.progress import stderr

        loaded = Model(model)
    options = shell.given(reference=reference, layer=layer, cell=cell, region=region)
    pages = None
    if report:
        from fabinspect.exports.report import Report

        pages = Report(report)
    with printing(len(files), as_json) as printer, ExitStack() as stack:
        if loaded.kind.isolated:
            from fabinspect.parallel import workers

            stack.enter_context(workers(jobs, cluster))
        tasks = [Task(file, options, max_seconds) for file in files]
        outcomes = inspect_each(loaded, tasks, jobs, lambda step: printer.advance(step.progress))
        for file, (outcome, _) in zip(files, outcomes, strict=True):
            result = loaded.result(file, outcome)
            printer.show(result, file)
            if pages:
                pages.add(result, outcome)
        if pages:
            stderr.print(f"Report: {pages.write()}")
