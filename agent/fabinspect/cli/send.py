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
    from fabinspect.cli.opening import bundle_in_service
    from fabinspect.cli.printing import printing
    from fabinspect.cli.running import run_async
    from fabinspect.client import ToolClient
    from fabinspect.errors import InputError
    from fabinspect.inspectors import kind_named
    from fabinspect.protocol.envelope import Details, Point
    from fabinspect.service.config import Config

    settings = Config.read(config)
    bundle = bundle_in_service(settings, tool)
    kind = kind_named(bundle.manifest.kind)
    options = shell.given(reference=reference, layer=layer, cell=cell, region=region)
    details = Details(lot=lot, wafer=wafer, max_seconds=max_seconds)
    if site is not None:
        try:
            x_mm, y_mm = map(float, site.split(","))
            details["site"] = Point(x_mm=x_mm, y_mm=y_mm)
        except ValueError:
            raise InputError(f"--site must be X,Y in mm, such as 12.5,-40, not {site!r}") from None

    async def play_all() -> None:
        async with ToolClient(settings.broker, tool, patience_s=timeout) as client:
            for file in files:
                playback = kind.play(file, bundle, options)
                result = await client.play(playback, on_progress=printer.advance, **details)
                printer.show(result, file)

    with printing(len(files), as_json) as printer:
        run_async(play_all())
