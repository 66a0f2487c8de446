"""A tool's own connection to the broker: kept up, with its outbox and its retained state."""

import asyncio
import contextlib
import logging
from collections.abc import Callable
from functools import partial

import pydantic_core

from fabinspect.mqtt import Broker, Connection, Delivery, Redial
from fabinspect.protocol.abridge import abridge
from fabinspect.protocol.replies import Status
from fabinspect.protocol.topics import Topic
from fabinspect.service.lane.ownership import refuse_if_owned
from fabinspect.service.supervision import Supervisor
from fabinspect.store import outbox
from fabinspect.store.journal import Journal
from fabinspect.store.outbox import Outgoing

RETAINED_EVERY_S = 0.25  # a flood of alarms republishes the standing state no more often
GOODBYE_S = 3
PAUSED_POLL_S = 0.1
HEAD_BYTES = 200  # of a packet, for its topic
LARGE_BYTES = 2**16  # any broker takes less
HEARD = (Topic.MEASUREMENT, Topic.MEASUREMENT_MSGPACK, Topic.PING)
FLEETING = (Topic.COMMAND, Topic.PROGRESS)  # sent at QoS 0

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
        self._limit_bytes = broker.max_packet_bytes - HEAD_BYTES
        self._connection: Connection | None = None
        self._state_changed = asyncio.Event()
        self._redial = Redial(tool)
        self._warned_of = 0  # an outbox key
        self.is_paused = False
        self.confirmed: list[int] = []  # outbox keys that the next commit may delete

    @property
    def up_since(self) -> float | None:
        return self._redial.up_since

    async def run(self) -> None:
        await self._redial.run(self._serve)

    def pause(self, paused: bool) -> None:
        self.is_paused = paused
        if self._connection:
            self._connection.pause(paused)

    def post(
        self,
        topic: Topic,
        payload: bytes,
        *,
        retain: bool = False,
        on_confirmed: Callable[[], None] | None = None,
    ) -> None:
        if self._connection:
            if len(payload) > self._limit_bytes:
                log.warning("%s: abridging a %s of %d bytes", self._tool, topic, len(payload))
                payload = abridge(payload, self._limit_bytes)
            qos = 0 if topic in FLEETING else 1
            self._connection.post(
                self._topics[topic], payload, qos=qos, retain=retain, on_confirmed=on_confirmed
            )

    def deliver(self, outgoing: Outgoing) -> None:
        self.post(outgoing.topic, outgoing.payload, on_confirmed=partial(self.confirmed.append, outgoing.key))
        if outgoing.topic is not Topic.RESULT:
            self._state_changed.set()

    def announce(self) -> None:
        self.post(Topic.STATUS, pydantic_core.to_json(self._status()), retain=True)

    async def _serve(self) -> None:
        while self.is_paused:  # noqa: ASYNC110 - a new connection would bring the backlog once more
            await asyncio.sleep(PAUSED_POLL_S)
        agent = self._status().agent
        await refuse_if_owned(self._broker, self._tool, agent)
        offline = pydantic_core.to_json(Status(online=False, agent=agent))
        session, will = f"fabinspect-{self._tool}", (self._topics[Topic.STATUS], offline)
        async with Connection(self._broker, self._on_delivery, session=session, will=will) as connection:
            self._connection = connection
            try:
                await self._catch_up(connection)
                await self._stay(connection, offline)
            finally:
                self._connection = None

    async def _catch_up(self, connection: Connection) -> None:
        for outgoing in await self._journal.read(partial(outbox.unconfirmed, tool=self._tool)):
            self._warn_if_large(outgoing)
            self.deliver(outgoing)
        await connection.listen(*(self._topics[topic] for topic in HEARD))
        self.announce()
        self._state_changed.set()
        self._redial.connected()
        self._redial.worked()
        log.info("%s: subscribed at %s", self._tool, self._broker.url)

    async def _stay(self, connection: Connection, offline: bytes) -> None:
        retaining = asyncio.create_task(self._retain_state())
        try:
            await connection.until_lost()
        except asyncio.CancelledError:
            # Once this is confirmed, so is everything published before it.
            confirmed = asyncio.Event()
            connection.pause(False)
            self.post(Topic.STATUS, offline, retain=True, on_confirmed=confirmed.set)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(confirmed.wait(), GOODBYE_S)
            raise
        finally:
            retaining.cancel()

    def _warn_if_large(self, outgoing: Outgoing) -> None:
        """A broker hangs up on a packet over its limit, and MQTT 3.1.1 does not let it say why."""
        if len(outgoing.payload) > LARGE_BYTES and outgoing.key > self._warned_of:
            self._warned_of = outgoing.key
            log.warning(
                "%s: sending a %s of %d bytes again; if the broker hangs up, "
                "set broker.max_packet_bytes to its max_packet_size",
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
