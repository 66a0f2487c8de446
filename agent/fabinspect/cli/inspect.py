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
    from fabinspect.cli.printing import printing
    from fabinspect.errors import InputError
    from fabinspect.inspection import Outcome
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
        for file in files:
            try:
                outcome = loaded.inspect(
                    file,
                    options,
                    max_seconds=max_seconds,
                    on_step=lambda step: printer.advance(step.progress),
                )
            except InputError:
                raise
            except Exception as error:  # noqa: BLE001 - the other files still get their results
                outcome = Outcome.fault(error)
            result = loaded.result(file, outcome)
            printer.show(result, file)
            if pages:
                pages.add(result, outcome)
        if pages:
            stderr.print(f"Report: {pages.write()}")
