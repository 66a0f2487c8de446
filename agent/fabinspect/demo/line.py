"""Putting the demo's line together."""

import asyncio
import contextlib
import tempfile
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import NamedTuple

from fabinspect.console.server import serving
from fabinspect.demo.broker import embedded_broker, free_port
from fabinspect.demo.tools import TOOLS, operate
from fabinspect.protocol.replies import Result
from fabinspect.service.agent import Agent
from fabinspect.service.config import Config

CONSOLE_PORT = 8080
RAW_GB = 1  # a demo left running must not fill the temporary folder
SHORT_BASELINE = "charts.baseline_lots = 10"  # so that a short visit sees control limits
POLL_S = 0.1


class Line(NamedTuple):
    console_url: str
    config_file: Path  # for trying the other commands against the demo


@contextlib.asynccontextmanager
async def running_line(on_result: Callable[[Result], None]) -> AsyncIterator[Line]:
    """Enters once the models are warm and the tools have begun."""
    async with contextlib.AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="fabinspect-demo-")))
        config_file = folder / "demo.toml"
        config_file.write_text(_configuration(await stack.enter_async_context(embedded_broker())))
        agent = stack.enter_context(contextlib.closing(Agent(Config.read(config_file))))
        console_url = await stack.enter_async_context(serving(agent))
        group, stop = await stack.enter_async_context(asyncio.TaskGroup()), asyncio.Event()
        stack.callback(stop.set)
        group.create_task(agent.run(stop))
        while agent.obstacles():  # noqa: ASYNC110 - as a supervisor would poll /readyz
            await asyncio.sleep(POLL_S)
        for name in TOOLS:
            stack.callback(group.create_task(operate(name, agent.config.broker, on_result)).cancel)
        yield Line(console_url, config_file)


def _configuration(broker_url: str) -> str:
    return "\n".join(
        [
            f'[broker]\nurl = "{broker_url}"',
            f"[http]\nport = {free_port(CONSOLE_PORT)}",
            f"[retention]\nraw_gb = {RAW_GB}",
            *(f'[tools.{name}]\nmodel = "{tool.model}"\n{SHORT_BASELINE}' for name, tool in TOOLS.items()),
        ]
    )
