"""Running an agent with its web application, in one event loop."""

import asyncio
import contextlib
import logging
import socket
from collections.abc import AsyncIterator, Iterator

import uvicorn

from fabinspect.console import app
from fabinspect.console.feed import Feed
from fabinspect.errors import InputError
from fabinspect.service.agent import Agent

log = logging.getLogger(__name__)


class Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # the agent decides when to stop


@contextlib.asynccontextmanager
async def serving(agent: Agent) -> AsyncIterator[str]:
    """Serve HTTP for as long as the block lasts, and give the console's address."""
    http = agent.config.http
    family = socket.AF_INET6 if ":" in http.host else socket.AF_INET
    try:
        listener = socket.create_server((http.host, http.port), family=family)
    except OSError as error:
        raise InputError(
            f"cannot listen on {http.host} port {http.port} ({error.strerror}): change [http]"
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    feed = Feed(agent)
    server = Server(
        uvicorn.Config(
            app.create(agent, feed),
            log_config=None,
            access_log=False,
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=1,
        )
    )
    task = asyncio.create_task(server.serve([listener]))
    host = f"[{http.host}]" if family == socket.AF_INET6 else http.host
    address = f"http://{host}:{listener.getsockname()[1]}"
    log.info("console at %s", address)
    try:
        yield address
    finally:
        feed.close()
        server.should_exit = True
        await task
