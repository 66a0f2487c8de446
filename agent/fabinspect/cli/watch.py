from pathlib import Path
from typing import Annotated

import typer

from fabinspect.cli import shell

POLL_S = 0.25
LONGEST_REST_S = 10
REST_PER_LOOK = 4  # a folder so large that a look takes long is given at most a fifth of a core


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
    import time
    from functools import partial

    from fabinspect.cli.opening import bundle_in_service
    from fabinspect.cli.printing import describe
    from fabinspect.client import Courier, Spool
    from fabinspect.client.upload import stamp
    from fabinspect.client.watch.collector import Collector, play_copy
    from fabinspect.client.watch.folder import Folder
    from fabinspect.client.watch.names import Pattern
    from fabinspect.errors import InputError
    from fabinspect.inspectors import kind_named
    from fabinspect.protocol.envelope import Details
    from fabinspect.protocol.replies import Result
    from fabinspect.service import logs
    from fabinspect.service.config import Config

    settings = Config.read(config)
    bundle = bundle_in_service(settings, tool)
    kind = kind_named(bundle.manifest.kind)
    options = shell.given(reference=reference, layer=layer, cell=cell, region=region)
    play = partial(kind.play, bundle=bundle, options=options)
    details = Details(max_seconds=max_seconds)
    names = Pattern(pattern) if pattern else None
    play(folder).close()  # refuses an option of another kind
    stamp(details)
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    if reference and not reference.is_file():
        raise InputError(f"--reference: {reference} is not a file")
    if not spool:
        settings.state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        spool = settings.state_dir / "watch" / tool
    logs.configure(settings.log)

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
    configured = config.parent / settings.tool(tool).model
    ours = [config, settings.state_dir, configured, spool, *filter(None, [reference])]
    watched = Folder(folder, settle, ours)
    with (
        Spool(spool, spool_gb) as waiting,
        Courier(
            waiting, settings.broker, tool, on_result=show, play=partial(play_copy, play=play)
        ) as courier,
    ):
        collector = Collector(
            watched,
            waiting,
            details,
            pattern=names,
            only=only or (),
            companions=getattr(kind.files, "COMPANIONS", ()),
        )
        logging.getLogger(__name__).info("%s: watching %s", tool, folder)
        while not stop.is_set():
            courier.check()
            started = time.monotonic()
            watched.look()
            rest_s = max(POLL_S, REST_PER_LOOK * (time.monotonic() - started))
            collector.collect(stop.is_set)
            time.sleep(min(rest_s, LONGEST_REST_S))
