from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from fabinspect.cli import filters, shell
from fabinspect.errors import InputError


class Format(StrEnum):
    CSV = "csv"
    KLARF = "klarf"


def export(
    config: shell.Config,
    out: Annotated[Path, typer.Option(metavar="PATH", help="A file; for KLARF of several lots, a folder.")],
    form: Annotated[
        Format | None,
        typer.Option("--format", case_sensitive=False, help="KLARF is for defects.  [default: by --out]"),
    ] = None,
    tool: filters.Tool = None,
    lot: filters.Lot = None,
    wafer: filters.Wafer = None,
    since: filters.Since = None,
) -> None:
    """Write stored results to a file, whether the agent runs or not.

    Ends with 2, and writes nothing, if no result matches.
    """
    from contextlib import closing

    from fabinspect.exports.files import write_csv, write_klarf
    from fabinspect.service.config import Config
    from fabinspect.store.database import connect
    from fabinspect.store.search import Filter

    if not (form := form or {f".{each}": each for each in Format}.get(out.suffix.lower())):
        raise InputError("give --format csv or --format klarf, or an --out that ends in .csv or .klarf")
    settings = Config.read(config)
    wanted = Filter(tool, lot, wafer, since=filters.moment(since))
    with closing(connect(settings.state_dir)) as db:
        for note in (
            write_csv(db, wanted, out)
            if form is Format.CSV
            else write_klarf(db, wanted, out, settings.layout)
        ):
            typer.echo(note, err=True)
