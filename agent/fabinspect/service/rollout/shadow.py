"""A shadow model. It reads the journal behind the live lane, in a thread and a niced process of its own,
and writes only its opinions: it has no way to alarm anybody, move an arm or hold up a result."""

import asyncio
import logging
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from prometheus_client import Counter

from fabinspect.inspection import Step
from fabinspect.service.commons import Commons
from fabinspect.service.workers.isolated import IsolatedInspector
from fabinspect.service.workers.pool import WorkerPool
from fabinspect.store import rescoring, search, shadows
from fabinspect.store.journal import DISK_ERRORS
from fabinspect.store.lineups import Change
from fabinspect.store.shadows import Opinion

MAX_BEHIND = 200  # measurements; it skips older ones rather than fall further behind
ROUND_S = 0.25
MAX_CPU_SHARE = 0.1  # of the agent's own process, spent on reading measurements for it

log = logging.getLogger(__name__)


class StoppedError(Exception):
    """Ends the inspection under way."""


class Shadow:
    def __init__(self, tool: str, folder: Path, commons: Commons, counter: Counter) -> None:
        config = commons.config
        self._tool, self._folder, self._journal, self._counter = tool, folder, commons.journal, counter
        self._job_s = config.workers.job_seconds
        self._pool = WorkerPool(config.workers.model_copy(update={"count": 1}), config.device)
        self._inspector = IsolatedInspector(self._pool, folder)
        self._thread = ThreadPoolExecutor(1, "shadow")
        self._stopping = threading.Event()
        self._task: asyncio.Task[None] | None = None

    async def warm(self) -> None:
        await asyncio.wrap_future(self._thread.submit(self._pool.warm, self._folder))

    def follow(self, change: Change) -> None:
        """Compare from this change on."""
        self._change = change
        self._task = self._task or asyncio.create_task(self._run())

    async def close(self) -> None:
        self._stopping.set()
        if self._task:
            self._task.cancel()
        self._thread.submit(self._pool.close)  # in its own thread, where no round can start another worker
        await asyncio.to_thread(self._thread.shutdown)

    async def _run(self) -> None:
        self._seen = await self._journal.read(partial(shadows.newest, tool=self._tool))
        while True:
            change, cpu_s = self._change, 0.0
            try:
                opinions, cpu_s = await asyncio.wrap_future(self._thread.submit(self._round, change))
                if opinions:
                    add = partial(shadows.add, tool=self._tool, change=change.key, opinions=opinions)
                    await self._journal.write(add)
                for _, live, shadow in opinions:
                    self._count("agree" if live.verdict is shadow.verdict else "disagree")
            except DISK_ERRORS:
                pass  # the lanes report it
            except Exception:
                log.exception("%s: the shadow failed, and goes on with the next measurement", self._tool)
            await asyncio.sleep(max(ROUND_S, cpu_s / MAX_CPU_SHARE))

    def _round(self, change: Change) -> tuple[list[Opinion], float]:
        """The next opinions, and the processor time that they cost this process."""
        started, started_cpu = time.monotonic(), time.thread_time()
        keys = rescoring.after(self._journal.reader, self._tool, max(self._seen, change.after_result))
        self._count("skipped", len(keys[:-MAX_BEHIND]))
        opinions = []
        for key in keys[-MAX_BEHIND:]:
            self._seen = key
            opinions.append(self._opinion(key))
            if time.monotonic() - started > ROUND_S:
                break
        return opinions, time.thread_time() - started_cpu

    def _opinion(self, key: int) -> Opinion:
        db, deadline = self._journal.reader, time.monotonic() + self._job_s
        live = search.get(db, key)
        assert live
        outcome = rescoring.rescore(
            db,
            self._journal.state_dir,
            live,
            self._inspector,
            time_is_up=lambda: time.monotonic() > deadline,
            on_step=self._stop_if_closed,
        )
        return Opinion(key, live, outcome)

    def _stop_if_closed(self, step: Step) -> None:
        if self._stopping.is_set():
            raise StoppedError

    def _count(self, outcome: str, count: int = 1) -> None:
        self._counter.labels(self._tool, outcome).inc(count)
