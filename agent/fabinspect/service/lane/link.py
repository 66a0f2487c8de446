"""A tool's own connection to the broker: kept up, with its outbox and its retained state."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable
from functools import partial

import pydantic_core

from fabinspect.mqtt import Broker, Connection, Delivery, LinkError, RefusedError, backoff
from fabinspect.protocol.codec import PIECE_BYTES
from fabinspect.protocol.replies import Status
from fabinspect.protocol.topics import Topic
from fabinspect.service.lane.ownership import refuse_if_owned
from fabinspect.service.supervision import Supervisor
from fabinspect.store import outbox
from fabinspect.store.journal import Journal
from fabinspect.store.outbox import Outgoing

RETAINED_EVERY_S = 0.25  # a flood of alarms republishes the standing state no more often
GOODBYE_S = 3

log = logging.getLogger(__name__)


class Link:
    def __init__(
        self,
        tool: str,
        broker: Broker,
        journal: Journal,
        supervisor: Supervisor,
        status: Callable[[], Status],
        receive: Callable[[Delivery], None],
    ) -> None:
        self._tool, self._broker, self._journal, self._supervisor = tool, broker, journal, supervisor
        self._status, self._receive = status, receive
        self._topics = {topic: topic.of(tool) for topic in Topic}
        self._connection: Connection | None = None
        self._state_changed = asyncio.Event()
        self._has_served = False
        self._warned_of = 0  # an outbox key
        self.is_paused = False
        self.up_since: float | None = None
        self.confirmed: list[int] = []  # outbox keys that the next commit may delete

    async def run(self) -> None:
        waits, last_problem = backoff(), None
        while True:
            try:
                await self._serve()
            except (LinkError, RefusedError) as error:
                # At the start someone is there to mend a setting. Later, giving up helps nobody.
                if isinstance(error, RefusedError) and not self._has_served:
                    raise
                if self.up_since is not None:
                    waits, last_problem = backoff(), None
                if str(error) != last_problem:
                    log.warning("%s: %s; trying again", self._tool, last_problem := str(error))
            finally:
                self._connection = self.up_since = None
            await asyncio.sleep(next(waits))
            while self.is_paused:  # noqa: ASYNC110 - a new connection would bring the backlog once more
                await asyncio.sleep(next(waits))

    def pause(self, paused: bool) -> None:
        self.is_paused = paused
        if self._connection:
            self._connection.pause(paused)

    def post(self, topic: Topic, payload: bytes, *, retain: bool = False) -> None:
        if self._connection:
            qos = 0 if topic in (Topic.COMMAND, Topic.PROGRESS) else 1
            self._connection.post(self._topics[topic], payload, qos=qos, retain=retain)

    def deliver(self, outgoing: Outgoing) -> None:
        if self._connection:
            confirm = partial(self.confirmed.append, outgoing.key)
            self._connection.post(self._topics[outgoing.topic], outgoing.payload, on_confirmed=confirm)
        if outgoing.topic is not Topic.RESULT:
            self._state_changed.set()

    def announce(self) -> None:
        self.post(Topic.STATUS, pydantic_core.to_json(self._status()), retain=True)

    async def _serve(self) -> None:
        agent = self._status().agent
        await refuse_if_owned(self._broker, self._tool, agent)
        will = (self._topics[Topic.STATUS], pydantic_core.to_json(Status(online=False, agent=agent)))
        session = f"fabinspect-{self._tool}"
        async with Connection(self._broker, self._on_delivery, session=session, will=will) as connection:
            self._connection = connection
            for outgoing in await self._journal.read(partial(outbox.unconfirmed, tool=self._tool)):
                self._warn_if_large(outgoing)
                self.deliver(outgoing)
            await connection.listen(
                *(self._topics[topic] for topic in (Topic.MEASUREMENT, Topic.MEASUREMENT_MSGPACK, Topic.PING))
            )
            self.announce()
            self._state_changed.set()
            self.up_since, self._has_served = time.monotonic(), True
            log.info("%s: subscribed at %s", self._tool, self._broker.url)
            retaining = asyncio.create_task(self._retain_state())
            try:
                await connection.until_lost()
            except asyncio.CancelledError:
                # Once this is confirmed, so is everything published before it.
                connection.pause(False)
                with contextlib.suppress(LinkError):
                    await connection.publish(*will, qos=1, retain=True, timeout=GOODBYE_S)
                raise
            finally:
                retaining.cancel()

    def _warn_if_large(self, outgoing: Outgoing) -> None:
        """A broker hangs up on a packet over its limit, and MQTT 3.1.1 does not let it say why."""
        if len(outgoing.payload) > PIECE_BYTES and outgoing.key > self._warned_of:
            self._warned_of = outgoing.key
            log.warning(
                "%s: sending a %s of %d bytes again; if the broker hangs up, raise its max_packet_size",
                *(self._tool, outgoing.topic, len(outgoing.payload)),
            )

    async def _retain_state(self) -> None:
        while await self._state_changed.wait():
            self._state_changed.clear()
            state = await self._journal.read(partial(self._supervisor.retained, tool=self._tool))
            for topic, payload in state.items():
                self.post(topic, payload, retain=True)
            await asyncio.sleep(RETAINED_EVERY_S)

    def _on_delivery(self, delivery: Delivery) -> None:
        if delivery.topic == self._topics[Topic.PING]:
            delivery.acknowledge()
            log.warning("%s: another agent tried to take this tool", self._tool)
            self.announce()
        else:
            self._receive(delivery)
