"""Server-sent events: word that something changed, thinned so that watching never slows scoring."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from fabinspect.protocol.topics import Topic
from fabinspect.service.agent import Agent

MAX_WATCHERS = 200
PAUSE_S = 0.1  # between bursts; what happens meanwhile is merged
HEARTBEAT_S = 3


class Watcher:
    """Holds only the latest word of each tool and topic, however slowly its browser reads."""

    def __init__(self) -> None:
        self.news: dict[tuple[str, Topic], bytes] = {}
        self.has_news = asyncio.Event()

    def __call__(self, tool: str, topic: Topic, payload: bytes) -> None:
        self.news[tool, topic] = payload if topic is Topic.PROGRESS else b"null"
        self.has_news.set()

    async def next_burst(self) -> bytes:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(HEARTBEAT_S):
                await self.has_news.wait()
        news, self.news = self.news, {}
        self.has_news.clear()
        events = [
            b'data: {"topic": "%b", "tool": "%b", "scan": %b}\n\n' % (topic.encode(), tool.encode(), scan)
            for (tool, topic), scan in news.items()
        ]
        return b"".join(events) or b'data: {"topic": "heartbeat"}\n\n'


class Feed:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._watchers: set[Watcher] = set()
        self._is_closed = False

    async def stream(self, request: Request) -> Response:
        if len(self._watchers) >= MAX_WATCHERS:
            raise HTTPException(503, f"{MAX_WATCHERS} consoles are already watching this agent")
        headers = {"X-Accel-Buffering": "no"}  # or nginx holds events back
        return StreamingResponse(self._events(), headers=headers, media_type="text/event-stream")

    def close(self) -> None:
        self._is_closed = True
        for watcher in self._watchers:
            watcher.has_news.set()

    async def _events(self) -> AsyncIterator[bytes]:
        watcher = Watcher()
        self._watchers.add(watcher)
        self._agent.listeners.add(watcher)
        try:
            yield b": connected\n\n"
            while not self._is_closed:
                yield await watcher.next_burst()
                await asyncio.sleep(PAUSE_S)
        finally:
            self._watchers.discard(watcher)
            self._agent.listeners.discard(watcher)
