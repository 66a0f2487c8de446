"""A tool's lane: its queue, and the order of score, commit, publish, acknowledge."""

import asyncio
import logging
import time
from collections import Counter, deque
from functools import partial

import pydantic_core

from fabinspect.mqtt import Delivery
from fabinspect.protocol.replies import ModelId, Order, Status
from fabinspect.protocol.topics import Topic
from fabinspect.service.commons import Commons
from fabinspect.service.lane.intake import Intake
from fabinspect.service.lane.ledger import Ledger
from fabinspect.service.lane.link import Link
from fabinspect.service.lane.quarantine import Note
from fabinspect.service.lane.scorer import Scorer
from fabinspect.service.lane.vigil import Vigil
from fabinspect.service.metrics import ToolMetrics
from fabinspect.service.models import WarmModel
from fabinspect.store import numberings, outbox
from fabinspect.store.journal import DISK_ERRORS

MAX_QUEUED = 1000
MAX_QUEUED_BYTES = 16 * 2**20
BATCH_S = 0.05  # a backlog is committed about this often, so that its first results do not wait
MAX_GROUP = 32  # messages that are decoded, and looked up in the journal, together
RETRY_S = 1

log = logging.getLogger(__name__)


class Lane:
    def __init__(self, tool: str, model: WarmModel, note: Note, commons: Commons) -> None:
        config, journal, supervisor = commons.config, commons.journal, commons.supervisor
        self.tool = tool
        self.is_stuck = False  # on a commit that the disk refuses
        self._commons = commons
        self._loop = asyncio.get_running_loop()
        self._metrics = ToolMetrics(commons.metrics, tool)
        self._ledger = Ledger(tool, journal, supervisor)
        self._intake = Intake(self._ledger, note, self._metrics)
        self.vigil = Vigil(config.tools[tool], numberings.get(journal.reader, tool), self._ledger)
        self.scorer = Scorer(
            config, model, self._ledger, self._intake, self.vigil, self._metrics, self._steer
        )
        self.link = Link(tool, config.broker, journal, supervisor, self._status, self._enqueue)
        self._queue: deque[Delivery] = deque()
        self._queued_bytes = 0
        self._wake = asyncio.Event()
        self._stopping = False
        self._unstuck_at = 0.0
        commons.metrics.queue_depth.labels(tool).set_function(lambda: len(self._queue))
        commons.metrics.open_scans.labels(tool).set_function(lambda: len(self.scorer.scans))
        commons.metrics.connected.labels(tool).set_function(lambda: self.link.up_since is not None)
        commons.metrics.tool_online.labels(tool).set_function(lambda: not self.vigil.is_silent)
        self.serve(model)

    @property
    def model(self) -> WarmModel:
        return self.scorer.model

    def serve(self, model: WarmModel) -> None:
        """Score new measurements with this model. A scan in progress ends on the one that it began with."""
        gauge = self._commons.metrics.model
        gauge.remove(*self._model_labels())
        self.scorer.model = model
        gauge.labels(*self._model_labels()).set(1)
        self.link.announce()
        log.info("%s: model %s (%.12s) on %s", *self._model_labels())

    def tick(self) -> None:
        if self.link.is_paused:  # it could not hear another agent asking whether the tool has an owner
            self.link.announce()
        self._wake.set()

    def stop(self) -> None:
        self._stopping = True
        self._wake.set()

    async def run(self) -> None:
        while not self._stopping:
            if not (self._queue or self.scorer.has_work):
                await self._wake.wait()
            self._wake.clear()
            waiting = list(self._queue)
            if waiting or self.scorer.scans:
                await self._finish(await asyncio.to_thread(self._score, waiting))
            else:  # an idle tick, not worth a thread
                await self._finish(self._score([]))

    def _enqueue(self, delivery: Delivery) -> None:
        self._queue.append(delivery)
        self._queued_bytes += len(delivery.payload)
        self._throttle()
        self._wake.set()

    def _throttle(self) -> None:
        self.link.pause(len(self._queue) >= MAX_QUEUED or self._queued_bytes >= MAX_QUEUED_BYTES)

    def _score(self, waiting: list[Delivery]) -> list[Delivery]:
        started, count = time.monotonic(), 0
        while count < len(waiting) and time.monotonic() - started < BATCH_S:
            group = waiting[count : count + min(count + 1, MAX_GROUP)]  # they double, in case each is slow
            self.scorer.receive(self._intake.admit(group))
            count += len(group)
        if not waiting:
            self.scorer.work()
        if count == len(waiting):  # what is still queued may be the very part that seems late
            self._keep_watch()
        return waiting[:count]

    def _keep_watch(self) -> None:
        if (up_since := self.link.up_since) is not None:
            listening_since = max(up_since, self._unstuck_at)
            self.scorer.stop_stalled(listening_since)
            self.vigil.check(time.monotonic() - listening_since)

    async def _finish(self, scored: list[Delivery]) -> None:
        if self._ledger or (self.link.confirmed and not scored):
            started = time.monotonic()
            if not await self._commit():
                return
            self._metrics.commit.observe(time.monotonic() - started)
        for verdict, count in Counter(done.result.verdict for done in self._ledger.finished.values()).items():
            self._metrics.measurements[verdict].inc(count)
        for topic, payload in self._ledger.replies:
            self.link.post(topic, payload)
            if topic is Topic.PROGRESS:
                self._commons.broadcast(self.tool, topic, payload)
        self._ledger.clear()
        for delivery in scored:
            delivery.acknowledge()
            self._queued_bytes -= len(self._queue.popleft().payload)
            self._metrics.total.observe(time.monotonic() - delivery.arrived_at)
        self._throttle()

    async def _commit(self) -> bool:
        """Tries until it works or the agent stops. Nothing is acknowledged meanwhile, so nothing is lost."""
        confirmed = self.link.confirmed.copy()
        self.link.confirmed.clear()
        self._ledger.writes.append(partial(outbox.confirm, keys=confirmed))
        while True:
            try:
                await self._ledger.commit()
            except DISK_ERRORS as error:
                if not self.is_stuck:
                    log.error("%s: cannot store (%s); its messages wait in the broker", self.tool, error)
                self.is_stuck = True
                if self._stopping:
                    return False
                await asyncio.sleep(RETRY_S)
            else:
                if self.is_stuck:
                    log.info("%s: storing again", self.tool)
                    self.is_stuck, self._unstuck_at = False, time.monotonic()
                return True

    def _steer(self, order: Order) -> None:
        self._loop.call_soon_threadsafe(self.link.post, Topic.COMMAND, pydantic_core.to_json(order))

    def _status(self) -> Status:
        model = ModelId.of(self.model.bundle)
        return Status(online=True, agent=self._commons.name, model=model, provider=self.model.provider)

    def _model_labels(self) -> tuple[str, ...]:
        return self.tool, self.model.bundle.manifest.name, self.model.bundle.sha256, self.model.provider
