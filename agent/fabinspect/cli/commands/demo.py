from typing import Annotated

import typer

from fabinspect.cli import shell


def demo(
    seconds: Annotated[
        float | None, typer.Option(min=0, metavar="N", help="End after measuring for this long.")
    ] = None,
    as_json: shell.Json = False,
    browser: Annotated[bool, typer.Option(help="Open the console, where there is a desktop.")] = True,
) -> None:
    """Run a broker, simulated tools, the agent and its console, all on this machine."""
    import asyncio
    import contextlib
    import sys

    from rich.live import Live

    from fabinspect.cli.printing import describe
    from fabinspect.cli.running import run_until_signalled
    from fabinspect.demo.line import running_line
    from fabinspect.demo.view import Board
    from fabinspect.progress import stderr
    from fabinspect.protocol.replies import Result

    board, is_live = Board(), sys.stdout.isatty() and not as_json

    def show(result: Result) -> None:
        board.add(result)
        if not is_live:
            typer.echo(result.model_dump_json() if as_json else describe(result, f"{result.tool:<10}"))

    async def run(stop: asyncio.Event) -> None:
        stderr.print("Warming the models. The first start compiles them, which takes a minute or so.")
        async with running_line(show) as line:
            stderr.print(f"Console: {line.console_url}\nConfiguration: {line.config_file}\nCtrl-C stops.")
            if browser and is_live:
                _open_on_the_desktop(line.console_url)
            with Live(board) if is_live else contextlib.nullcontext(), contextlib.suppress(TimeoutError):
                await asyncio.wait_for(stop.wait(), seconds)

    run_until_signalled(run)


def _open_on_the_desktop(url: str) -> None:
    import os
    import sys
    import threading
    import webbrowser

    # With no display, Python would start a text browser over the live view.
    if sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys():
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
