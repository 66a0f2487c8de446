"""`fabinspect labels`. They work on the state folder, whether the agent runs or not."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fabinspect.cli import calling, filters, listing, shell
from fabinspect.cli.opening import journal_of

if TYPE_CHECKING:
    from fabinspect.quality.audit import Signature

app = shell.command_group("Attach labels to stored measurements, and export them for training.")


@app.command("import")
def import_(
    config: shell.Config,
    tool: shell.Tool,
    file: Annotated[Path, typer.Argument(metavar="LABELS.csv", help="A row a measurement, by its id.")],
    replace: Annotated[
        bool, typer.Option("--replace", help="Change labels that are already stored.")
    ] = False,
    who: listing.Who = None,
    why: listing.Why = "",
) -> None:
    """Attach a table of labels: all of it, or nothing and a list of the rows at fault."""
    from fabinspect.labelling.importing import import_labels

    with journal_of(config, tool, writable=True) as (db, state_dir):
        done = import_labels(db, state_dir, tool, file, _signature(who, why), replace=replace)
    typer.echo(f"{done.changed} labelled, {done.unchanged} already so, {done.blank_rows} rows left blank")


@app.command()
def remove(
    config: shell.Config,
    tool: shell.Tool,
    ids: Annotated[list[str], typer.Argument(metavar="ID...")],
    who: listing.Who = None,
    why: listing.Why = "",
) -> None:
    """Take the labels off these measurements."""
    from fabinspect.labelling.subjects import Subjects
    from fabinspect.store import labels
    from fabinspect.store.database import transaction

    with journal_of(config, tool, writable=True) as (db, state_dir):
        subjects = Subjects(db, state_dir)
        keys = [subjects.by_id(tool, measurement).key for measurement in ids]
        with transaction(db):
            removed = labels.remove(db, tool, keys, _signature(who, why))
    typer.echo(f"{removed} removed")


@app.command()
def suggest(
    config: shell.Config, tool: shell.Tool, count: Annotated[int, typer.Option(min=1, max=10_000)] = 20
) -> None:
    """Print what to label first, as a table to fill in and import."""
    import csv
    import sys

    from fabinspect.labelling.suggesting import worksheet

    with journal_of(config, tool) as (db, state_dir):
        csv.writer(sys.stdout, lineterminator="\n").writerows(worksheet(db, state_dir, tool, count))


@app.command()
def export(
    config: shell.Config,
    tool: shell.Tool,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder.")],
    since: filters.Since = None,
    wafers: Annotated[int | None, typer.Option(min=1, help="Only so many of the newest wafers.")] = None,
) -> None:
    """Write labelled measurements as a folder that `fabinspect-train build --data` takes."""
    from fabinspect.errors import InputError
    from fabinspect.labelling import exporting
    from fabinspect.progress import stderr

    with journal_of(config, tool) as (db, state_dir):
        selection = exporting.select(db, state_dir, tool, filters.moment(since), wafers)
        for why, count in selection.left_out.items():
            stderr.print(f"Left out: {count} that {why}")
        if not selection.measurements:
            raise InputError(f"{tool} has no labelled measurements to export: see `fabinspect labels import`")
        file = exporting.export(db, state_dir, selection, out)
    typer.echo(f"{len(selection.measurements)} measurements in {file}")


def _signature(who: str | None, why: str) -> "Signature":
    from fabinspect.quality.audit import Signature
    from fabinspect.strict import validate

    return validate(Signature, calling.signed(who, why))
