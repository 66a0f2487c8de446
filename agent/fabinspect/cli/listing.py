"""What the commands on alarms, holds and charts share: a signature, and a table to answer with."""

import json
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import typer

Who = Annotated[str | None, typer.Option(help="Your name, for the audit trail.  [default: your login]")]
Why = Annotated[str, typer.Option(help="The reason, for the audit trail.")]
Json = Annotated[bool, typer.Option("--json", help="Print one a line, as JSON.")]


def show(
    items: Sequence[Mapping[str, Any]], columns: Sequence[str], as_json: bool = False, *, if_none: str = ""
) -> None:
    if not items:
        typer.echo(if_none, err=True)
    elif as_json:
        typer.echo("\n".join(map(json.dumps, items)))
    else:
        rows = [list(columns), *([_cell(row.get(name)) for name in columns] for row in items)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        typer.echo("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows))


def say_if_cut_short(shown: int, count: int) -> None:
    if shown < count:
        typer.echo(f"These are {shown:,} of {count:,}.", err=True)


def _cell(value: object) -> str:
    """A tool's text must not drive the terminal."""
    text = "-" if value is None else f"{value:.5g}" if isinstance(value, float) else str(value)
    return text if text.isprintable() else repr(text)
