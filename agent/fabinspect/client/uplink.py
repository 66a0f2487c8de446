"""A tool's connection to the broker, made again whenever it is lost."""

import logging
from collections.abc import Callable

from pydantic import ValidationError

from fabinspect.mqtt import Broker, Connection, Delivery, Redial
from fabinspect.protocol.replies import Order, Progress, Result, Status
from fabinspect.protocol.topics import Topic

Answer = Result | Order | Progress

log = logging.getLogger(__name__)


class Uplink:
    def __init__(
        self, broker: Broker, tool: str, *, on_answer: Callable[[Answer], None], on_open: Callable[[], None]
    ) -> None:
        """`on_open` hears when the broker or the agent is back, since either may have dropped messages."""
        self._broker, self._tool = broker, tool
        self._on_answer, self._on_open = on_answer, on_open
        self._replies: dict[str, type[Answer | Status]] = {
            Topic.RESULT.of(tool): Result,
            Topic.COMMAND.of(tool): Order,
            Topic.PROGRESS.of(tool): Progress,
            Topic.STATUS.of(tool): Status,
        }
        self._redial = Redial(tool)
        self._connection: Connection | None = None
        self.agent_is_online: bool | None = None  # unknown until its status comes

    @property
    def never_connected(self) -> str | None:
        """Why, if it has not."""
        if self._redial.has_connected:
            return None
        return self._redial.problem or f"cannot reach the broker at {self._broker.url}"

    async def run(self) -> None:
        """Raises RefusedError if the broker turns the first login down."""
        await self._redial.run(self._serve)

    def post(self, topic: str, payload: bytes) -> None:
        """While the link is down the message is dropped."""
        if self._connection:
            self._connection.post(topic, payload)

    async def _serve(self) -> None:
        async with Connection(self._broker, self._receive) as connection:
            self.agent_is_online = None
            await connection.listen(*self._replies)
            self._redial.connected()
            self._connection = connection
            try:
                self._on_open()
                await connection.until_lost()
            finally:
                self._connection = None

    def _receive(self, delivery: Delivery) -> None:
        delivery.acknowledge()
        try:
            reply = self._replies[delivery.topic].model_validate_json(delivery.payload)
        except ValidationError:
            return
        if isinstance(reply, Status):
            was_online, self.agent_is_online = self.agent_is_online, reply.online
            if reply.online and not (was_online or delivery.retained):
                self._on_open()
            elif not reply.online and was_online is not False:
                log.warning("%s: its agent is offline", self._tool)
        elif not delivery.retained:  # the agent retains no reply, and an old command must not move an arm
            self._redial.worked()
            self._on_answer(reply)
