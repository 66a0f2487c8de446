"""Results on standard output, progress on standard error, and the exit code that the verdicts earn."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import typer
from rich.progress import Progress

from fabinspect.exports.summary import summarise
from fabinspect.inspection import Verdict
from fabinspect.progress import stderr
from fabinspect.protocol.replies import Result

EXIT_CODES = {Verdict.PASS: 0, Verdict.FAIL: 1, Verdict.REVIEW: 1, Verdict.INCOMPLETE: 1, Verdict.INVALID: 2}
COLOURS = {Verdict.PASS: "green", Verdict.FAIL: "red"}


class Printer:
    def __init__(self, bar: Progress, total: int, as_json: bool) -> None:
        self._bar = bar
        self._task = bar.add_task("Inspecting", total=total)
        self._as_json = as_json
        self._done = 0
        self.exit_code = 0

    def advance(self, fraction: float | None) -> None:
        """Show how far the current file has come."""
        self._bar.update(self._task, completed=self._done + (fraction or 0))

    def show(self, result: Result, name: Path | str) -> None:
        line = result.model_dump_json() if self._as_json else describe(result, name)
        typer.echo(line, file=sys.stdout)
        self.exit_code = max(self.exit_code, EXIT_CODES[result.verdict])
        self._done += 1
        self.advance(0)


def describe(result: Result, name: Path | str) -> str:
    verdict = typer.style(f"{result.verdict:<10}", fg=COLOURS.get(result.verdict, "yellow"), bold=True)
    reason = result.reason and f"({result.reason})"
    return "  ".join(filter(None, [verdict, typer.format_filename(name), summarise(result), reason]))


@contextmanager
def printing(total: int, as_json: bool) -> Iterator[Printer]:
    """Ends the command with the code of the worst verdict."""
    # Rich keeps lines above its bar by moving them to its own stream, which only a shared screen hides.
    with Progress(
        console=stderr, transient=True, disable=not stderr.is_terminal, redirect_stdout=sys.stdout.isatty()
    ) as bar:
        printer = Printer(bar, total, as_json)
        yield printer
    raise typer.Exit(printer.exit_code)
