"""The agent: it opens the journal, warms the models, and runs the lanes until told to stop."""

import asyncio
import contextlib
import gc
import logging
import socket
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from fabinspect.protocol.topics import Topic
from fabinspect.service.chores import Chore
from fabinspect.service.commons import Commons, Listener
from fabinspect.service.config import Config
from fabinspect.service.housekeeping import keep_house, prune_bundles
from fabinspect.service.lane import Lane
from fabinspect.service.lane.quarantine import Quarantine
from fabinspect.service.metrics import Metrics
from fabinspect.service.models import Models
from fabinspect.service.rollout.steward import Steward
from fabinspect.service.supervision import Supervisor
from fabinspect.service.supervision.gauges import Gauges
from fabinspect.store import outbox, retention, suspects
from fabinspect.store.journal import DISK_ERRORS, Journal

TICK_S = 1
MAX_THREADS = 32
SWITCH_INTERVAL_S = 0.001  # at Python's 5 ms, a thread that computes delays each call of the others

log = logging.getLogger(__name__)


class Agent:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.name = f"{socket.gethostname()}-{uuid.uuid4().hex[:8]}"
        self.journal = Journal(config.state_dir, self._on_outgoing)
        self.metrics = Metrics()
        self.models = Models(config)
        self.supervisor = Supervisor(config)
        self._commons = Commons(
            self.name, config, self.journal, self.supervisor, self.metrics, self._broadcast
        )
        self.steward = Steward(self._commons, self.models)
        self.lanes: dict[str, Lane] = {}
        self.listeners: set[Listener] = set()  # told of each result, alarm event and progress report
        self.metrics.registry.register(Gauges(config, self.journal))
        self.metrics.store_writable.set_function(lambda: not any(x.is_stuck for x in self.lanes.values()))

    def obstacles(self) -> list[str]:
        """Why the agent is not ready; empty once it is."""
        if not self.lanes:
            return ["the models are warming up"]
        lanes = self.lanes.values()
        return [f"{lane.tool} is not subscribed" for lane in lanes if lane.link.up_since is None] + [
            f"{lane.tool} cannot store its results" for lane in lanes if lane.is_stuck
        ]

    async def run(self, stop: asyncio.Event) -> None:
        sys.setswitchinterval(SWITCH_INTERVAL_S)
        threads = ThreadPoolExecutor(min(MAX_THREADS, len(self.config.tools) + 4), "lane")
        asyncio.get_running_loop().set_default_executor(threads)
        try:
            await self._open_lanes()
            gc.freeze()  # or each full collection walks every module
            await self._serve(stop)
        except ExceptionGroup as group:
            raise group.exceptions[0]  # noqa: B904 - it keeps its own cause
        finally:
            self.models.pool.close()

    def close(self) -> None:
        self.journal.close()

    async def _open_lanes(self) -> None:
        config, journal = self.config, self.journal
        orphans = await journal.read(partial(retention.orphans, state_dir=config.state_dir))
        await asyncio.to_thread(retention.delete_files, config.state_dir, orphans)
        quarantine = Quarantine(config.state_dir)
        crashes = await journal.write(partial(suspects.blame, digests=quarantine.interrupted()))
        lanes = {}
        for tool, note in zip(config.tools, quarantine.open(len(config.tools), crashes), strict=True):
            lanes[tool] = Lane(tool, await self.steward.first_model(tool), note, self._commons)
            await journal.read(partial(lanes[tool].scorer.resume, models=self.models))
        self.lanes = lanes

    async def _serve(self, stop: asyncio.Event) -> None:
        async with asyncio.TaskGroup() as group:
            working = [group.create_task(lane.run()) for lane in self.lanes.values()]
            chores = [
                *(group.create_task(lane.link.run()) for lane in self.lanes.values()),
                group.create_task(self._tick()),
                group.create_task(self.steward.run(self.lanes)),
                group.create_task(keep_house(self.journal, self.config.retention, self.metrics)),
                group.create_task(prune_bundles(self.journal)),
            ]
            await stop.wait()
            log.info("stopping")
            for lane in self.lanes.values():
                lane.stop()
            await asyncio.wait(working)
            for chore in chores:
                chore.cancel()
        confirmed = [key for lane in self.lanes.values() for key in lane.link.confirmed]
        with contextlib.suppress(*DISK_ERRORS):  # they would only be sent once more
            await self.journal.write(partial(outbox.confirm, keys=confirmed))

    async def _tick(self) -> None:
        supervising = Chore("chart lots and end shelvings")
        while True:
            await asyncio.sleep(TICK_S)
            for lane in self.lanes.values():
                lane.tick()
            with supervising.attempt():
                await self.journal.write(partial(self.supervisor.on_tick, now=time.time()))

    def _on_outgoing(self, messages: list[outbox.Outgoing]) -> None:
        for message in messages:
            if lane := self.lanes.get(message.tool):
                lane.link.deliver(message)
            self._broadcast(message.tool, message.topic, message.payload)

    def _broadcast(self, tool: str, topic: Topic, payload: bytes) -> None:
        for listener in self.listeners:
            listener(tool, topic, payload)
