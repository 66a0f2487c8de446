from pathlib import Path
from typing import Annotated

import typer

from fabinspect.cli import shell


def watch(
    config: shell.Config,
    tool: shell.Tool,
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="Where the tool writes, subfolders included.")
    ],
    as_json: shell.Json = False,
    pattern: Annotated[
        str | None,
        typer.Option(metavar="'{lot}_{wafer}_*.csv'", help="Take lot, wafer, x_mm and y_mm from the name."),
    ] = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="'*.csv'", help="Leave other files alone. May be repeated.")
    ] = None,
    settle: Annotated[float, typer.Option(min=0, help="Seconds that a closed file must stay unchanged.")] = 5,
    spool: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where files wait for the agent.  [default: STATE_DIR/watch/TOOL]"),
    ] = None,
    spool_gb: Annotated[float, typer.Option(min=0.01, help="How much may wait there.")] = 10,
    reference: shell.Reference = None,
    layer: shell.Layer = None,
    cell: shell.Cell = None,
    region: shell.Region = None,
    max_seconds: shell.MaxSeconds = None,
) -> None:
    """Send each whole file in a folder to a running agent, once, until SIGTERM or Ctrl-C."""
    import logging
    import signal
    import threading
    from functools import partial

    from fabinspect.cli.playing import Player
    from fabinspect.cli.printing import describe
    from fabinspect.client import Courier, Spool
    from fabinspect.client.watch.collector import Collector
    from fabinspect.client.watch.copies import play_copy
    from fabinspect.client.watch.describing import Describer
    from fabinspect.client.watch.folder import Folder
    from fabinspect.client.watch.names import Pattern, Selection
    from fabinspect.client.watch.watcher import watch_until
    from fabinspect.errors import InputError
    from fabinspect.protocol.replies import Result
    from fabinspect.service import logs
    from fabinspect.service.config import Config

    settings = Config.read(config)
    player = Player(settings, tool, reference, layer=layer, cell=cell, region=region)
    selection = Selection(only or (), getattr(player.kind.files, "COMPANIONS", ()))
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    if not spool:
        settings.state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        spool = settings.state_dir / "watch" / tool
    ours = [config, settings.state_dir, config.parent / settings.tool(tool).model, spool, reference]
    watched = Folder(folder, list(filter(None, ours)))
    describer = Describer(watched.root, Pattern(pattern) if pattern else None, {"max_seconds": max_seconds})
    logs.configure(settings.log)
    if not pattern:
        logging.getLogger(__name__).info("with no --pattern, results name no lot and hold none")

    def show(result: Result) -> None:
        try:
            typer.echo(
                result.model_dump_json() if as_json else describe(result, result.id.rpartition("@")[0])
            )
        except BrokenPipeError:
            stop.set()

    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    play = partial(play_copy, play=player.play)
    with (
        Spool(spool, spool_gb) as waiting,
        Courier(waiting, settings.broker, tool, on_result=show, play=play) as courier,
    ):
        watch_until(stop, Collector(watched, waiting, settle, selection, describer), courier)
