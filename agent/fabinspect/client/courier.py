"""A thread that carries what waits in a spool to the agent, oldest first."""

import asyncio
import contextlib
import logging
import math
import threading
import time
from collections.abc import Callable
from typing import Self

from fabinspect.client.parcel import Parcel
from fabinspect.client.spool import Spool
from fabinspect.client.tool import ToolClient
from fabinspect.errors import InputError
from fabinspect.inspection import Playback
from fabinspect.mqtt import Broker
from fabinspect.protocol.envelope import MAX_NAME_LENGTH, Details
from fabinspect.protocol.replies import Result

POLL_S = 0.2
RETRY_S = 10
RETRY_SUFFIXES = ("+2", "+3")

log = logging.getLogger(__name__)


class Courier:
    """Use it in `with`. What is still in the spool at the end goes with the next courier."""

    def __init__(
        self,
        spool: Spool,
        broker: Broker,
        tool: str,
        *,
        on_result: Callable[[Result], object] = lambda result: None,
        play: Callable[[Parcel], Playback] = Parcel.readings,
    ) -> None:
        """`on_result` runs in the courier's thread. After a crash it may hear the last result again."""
        self._spool, self._broker, self._tool = spool, broker, tool
        self._on_result, self._play = on_result, play
        self._failure: Exception | None = None
        self._stop = asyncio.Event()
        self._loop = asyncio.SelectorEventLoop()  # aiomqtt needs it, and it is not the default on Windows
        self._thread = threading.Thread(target=self._run, name="courier", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(RuntimeError):  # it has ended by itself
            self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()

    def check(self) -> None:
        """Raises what keeps it from working, such as a refused login. An absent broker does not."""
        if self._failure:
            raise self._failure

    def wait(self, timeout_s: float = math.inf) -> bool:
        """Whether every measurement got its result in that time."""
        deadline = time.monotonic() + timeout_s
        while not self._spool.wait_until_empty(min(POLL_S, deadline - time.monotonic())):
            self.check()
            if time.monotonic() >= deadline:
                return False
        return True

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._work_until_stopped())

    async def _work_until_stopped(self) -> None:
        working = asyncio.create_task(self._keep_trying())
        await self._stop.wait()
        working.cancel()
        await asyncio.wait([working])

    async def _keep_trying(self) -> None:
        logged = None
        while True:
            self._failure = None
            try:
                await self._carry_all()
            except Exception as error:  # the tool goes on filling the spool, so this must go on too
                if logged != repr(error):
                    log.error(
                        "%s: %s", self._tool, error, exc_info=not isinstance(error, InputError | OSError)
                    )
                self._failure, logged = error, repr(error)
            await asyncio.sleep(RETRY_S)

    async def _carry_all(self) -> None:
        async with ToolClient(self._broker, self._tool, patience_s=math.inf) as client:
            while True:
                client.check()
                if parcel := self._spool.oldest(0) or await asyncio.to_thread(self._spool.oldest, POLL_S):
                    await self._carry(client, parcel)
                    self._spool.remove(parcel)

    async def _carry(self, client: ToolClient, parcel: Parcel) -> None:
        # If the tool was away for long in mid-scan, the agent has closed that id. The scan is whole here.
        for suffix in ("", *RETRY_SUFFIXES):
            name = parcel.details["id"][: MAX_NAME_LENGTH - len(suffix)] + suffix
            result = await client.play(
                self._play(parcel), in_thread=False, **parcel.details | Details(id=name)
            )
            try:
                self._on_result(result)
            except Exception:  # the caller's mistake must not hold up the measurements behind this one
                log.exception("%s: on_result failed for %r", self._tool, result.id)
            if result.cause != "stalled":
                return
