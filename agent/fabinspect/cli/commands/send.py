from pathlib import Path
from typing import Annotated

import typer

from fabinspect.cli import shell


def send(
    config: shell.Config,
    tool: shell.Tool,
    files: shell.Files,
    as_json: shell.Json = False,
    lot: Annotated[str | None, typer.Option(help="The lot of all these files.")] = None,
    wafer: Annotated[str | None, typer.Option(help="The wafer of all these files.")] = None,
    site: Annotated[str | None, typer.Option(metavar="X,Y", help="Their site on the wafer, in mm.")] = None,
    pattern: Annotated[
        str | None,
        typer.Option(metavar="'{lot}_{wafer}_*.csv'", help="Take lot, wafer, x_mm and y_mm from each name."),
    ] = None,
    reference: shell.Reference = None,
    layer: shell.Layer = None,
    cell: shell.Cell = None,
    region: shell.Region = None,
    max_seconds: shell.MaxSeconds = None,
    timeout: Annotated[
        float, typer.Option(min=0.1, help="Seconds to wait for any word from the agent.")
    ] = 30,
) -> None:
    """Play files to a running agent as that tool would, and print the results.

    Ends with 0 if all pass, 1 if any is fail, review or incomplete, and 2 if any is invalid or
    nobody answers.
    """
    import stat
    import uuid
    from datetime import UTC, datetime

    from fabinspect.cli.playing import Player
    from fabinspect.cli.printing import printing
    from fabinspect.cli.running import run_async
    from fabinspect.client import ToolClient
    from fabinspect.client.upload import stamp
    from fabinspect.client.watch.names import Pattern, id_of
    from fabinspect.errors import InputError, located
    from fabinspect.inspection import Outcome
    from fabinspect.protocol.envelope import Details, Point
    from fabinspect.protocol.replies import Result
    from fabinspect.service.config import Config

    settings = Config.read(config)
    player = Player(settings, tool, reference, layer=layer, cell=cell, region=region)
    names = Pattern(pattern) if pattern else None
    given = Details(lot=lot, wafer=wafer, max_seconds=max_seconds)
    if site is not None:
        try:
            x_mm, y_mm = map(float, site.split(","))
            given["site"] = Point(x_mm=x_mm, y_mm=y_mm)
        except ValueError:
            raise InputError(f"--site must be X,Y in mm, such as 12.5,-40, not {site!r}") from None

    def describe(file: Path) -> Details:
        with located(str(file)):
            named = names.details(file.absolute()) if names else {}
        return given | named | Details(id=id_of(Path(file.name), uuid.uuid4().hex))

    def unsent(file: Path, details: Details) -> Result | None:
        """A slip of the keyboard is no cause for an alarm on the line."""
        try:
            if not stat.S_ISDIR(file.stat().st_mode):
                return None
            problem: str | None = "Is a directory"
        except OSError as error:
            problem = error.strerror
        outcome = Outcome.invalid(f"{file}: {problem}, so nothing was sent")
        return Result.of(outcome, stamp(details), tool, player.bundle, datetime.now(UTC))

    async def send_all() -> None:
        described = list(map(describe, files))  # a name that does not fit is refused before any is sent
        async with ToolClient(settings.broker, tool, patience_s=timeout) as client:
            for file, details in zip(files, described, strict=True):
                result = unsent(file, details) or await client.play(
                    player.play(file), on_progress=printer.advance, in_thread=False, **details
                )
                printer.show(result, file)

    with printing(len(files), as_json) as printer:
        run_async(send_all())
