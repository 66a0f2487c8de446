"""What all commands share: their common arguments, and errors without a traceback."""

import atexit
import gc
import os
import sqlite3
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from fabinspect.errors import InputError

WRONG_CALL = 2

Config = Annotated[Path, typer.Argument(metavar="CONFIG.toml", help="The agent's configuration.")]
Tool = Annotated[str, typer.Argument(metavar="TOOL", help="A tool named in the configuration.")]
Model = Annotated[str, typer.Argument(metavar="MODEL", help="A bundle folder or a shipped model's name.")]
Files = Annotated[list[Path], typer.Argument(metavar="FILE...")]
Json = Annotated[bool, typer.Option("--json", help="Print one result a line, as JSON.")]
Jobs = Annotated[int | None, typer.Option(min=1, help="Cores to use.  [default: all]")]
Cluster = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler.")]
Reference = Annotated[Path | None, typer.Option(metavar="FILE", help="Die-to-die: the good die.")]
Layer = Annotated[str | None, typer.Option(metavar="19/0", help="Layouts: the layer and datatype.")]
Cell = Annotated[str | None, typer.Option(metavar="NAME", help="Layouts: the top cell.")]
Region = Annotated[str | None, typer.Option(metavar="X0,Y0,X1,Y1", help="Layouts: a window, in um.")]
MaxSeconds = Annotated[
    float | None, typer.Option(min=0.001, help="Layouts: stop then, with what was found so far.")
]


def given(**options: object) -> dict[str, str]:
    return {name: str(value) for name, value in options.items() if value is not None}


@contextmanager
def starting_up() -> Iterator[None]:
    """Imports leave little garbage, and looking for it would take a fifth of their time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def command_group(summary: str) -> typer.Typer:
    return typer.Typer(
        help=summary,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )


def run_app(app: typer.Typer) -> None:
    # Work is spread by lanes and by joblib. BLAS threads on top of those spin, and slow small matrices.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    atexit.register(gc.freeze)  # a last collection of all that was imported takes a tenth of a second
    try:
        app()
    except InputError as error:
        _refuse(str(error))
    except OSError as error:
        _refuse(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except UnicodeEncodeError as error:
        _refuse(f"{error.object!a:.100} cannot be written in {error.encoding}: check the locale")
    except Exception as error:  # noqa: BLE001 - Python's own code, 1, would read as a verdict
        if getattr(error, "sqlite_errorcode", None) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            _refuse(f"the journal is damaged ({error}): put a backup in the place of the state_dir")
        traceback.print_exc()
        sys.exit(WRONG_CALL)


def _refuse(problem: str) -> None:
    print(f"error: {problem}", file=sys.stderr)
    sys.exit(WRONG_CALL)
