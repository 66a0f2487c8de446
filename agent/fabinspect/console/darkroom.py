"""Drawing evidence in a process of its own, so that the agent never holds matplotlib or waits for it."""

import asyncio
import contextlib
import logging
import multiprocessing
import os
import signal
import sys
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from fabinspect.exports.prints import Prints, develop
from fabinspect.inspection import Outcome
from fabinspect.inspectors import Kind

IDLE_S = 600  # after which the process ends, and gives its memory back
PATIENCE_S = 120
REMEMBERED = 8

log = logging.getLogger(__name__)


class Darkroom:
    def __init__(self, load: Callable[[int], tuple[Kind, Outcome]]) -> None:
        self._load = load
        self._pipe: Connection | None = None
        self._one_at_a_time = asyncio.Lock()
        self._recent: dict[int, Prints] = {}

    async def prints(self, key: int) -> Prints:
        """A page asks for each picture in turn, and they are drawn together once."""
        if key not in self._recent:
            async with self._one_at_a_time:
                self._recent[key] = self._recent.get(key) or await run_in_threadpool(self._draw, key)
                if len(self._recent) > REMEMBERED:
                    del self._recent[next(iter(self._recent))]
        return self._recent[key]

    def _draw(self, key: int) -> Prints:
        kind, outcome = self._load(key)
        answer = self._ask(kind, outcome)
        if isinstance(answer, str):
            log.error("cannot draw the evidence: %s", answer)
            raise HTTPException(500, "the evidence could not be drawn: the agent's log says why")
        return answer

    def _ask(self, kind: Kind, outcome: Outcome) -> Prints | str:
        for _ in range(2):  # the process may have ended meanwhile
            pipe = self._pipe = self._pipe or _start()
            with contextlib.suppress(EOFError, OSError):
                pipe.send((kind, outcome))
                if pipe.poll(PATIENCE_S):
                    answer: Prints | str = pipe.recv()
                    return answer
            pipe.close()
            self._pipe = None
        return "the drawing process did not answer"


def _start() -> Connection:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    context.Process(target=_serve, args=(theirs,), name="darkroom", daemon=True).start()
    theirs.close()
    return ours


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the agent ends it, or closes the pipe by dying
    if sys.platform != "win32":
        os.nice(5)
    with contextlib.suppress(EOFError, OSError):
        while pipe.poll(IDLE_S):
            pipe.send(_develop(*pipe.recv()))


def _develop(kind: Kind, outcome: Outcome) -> Prints | str:
    try:
        return develop(kind, outcome)
    except Exception:  # noqa: BLE001 - logged by the agent
        return traceback.format_exc()
