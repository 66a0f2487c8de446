"""From the bytes that a tool sent to a message, and the part that is stored for it."""

import logging
import time
from collections.abc import Iterable
from functools import partial

from blake3 import blake3

from fabinspect.errors import InputError
from fabinspect.mqtt import Delivery
from fabinspect.protocol import codec
from fabinspect.protocol.codec import Codec, Message
from fabinspect.protocol.envelope import Envelope
from fabinspect.protocol.topics import Topic
from fabinspect.service.lane.ledger import Ledger
from fabinspect.service.lane.quarantine import MAX_CRASHES, Note
from fabinspect.service.metrics import ToolMetrics
from fabinspect.store import suspects
from fabinspect.store.parts import Part

log = logging.getLogger(__name__)


class Intake:
    def __init__(self, ledger: Ledger, note: Note, metrics: ToolMetrics) -> None:
        self.note = note
        self._tool, self._ledger, self._metrics = ledger.tool, ledger, metrics
        self._msgpack_topic = Topic.MEASUREMENT_MSGPACK.of(self._tool)

    def admit(self, deliveries: Iterable[Delivery]) -> list[tuple[Part, Message]]:
        """Those that have an id to answer."""
        return list(filter(None, map(self._admit, deliveries)))

    def decode(self, payload: bytes, encoding: Codec, digest: bytes) -> Message:
        with self.note.over(digest) as crashes:
            if crashes >= MAX_CRASHES:
                problem = f"the message was set aside after the agent died {MAX_CRASHES} times inspecting it"
                return Message(codec.skim(payload, encoding) or Envelope(id=digest.hex()), {}, problem)
            if crashes:
                self._ledger.writes.append(partial(suspects.acquit, digest=digest))
            message = codec.decode(payload, encoding)
        if message.envelope.tool not in (None, self._tool):
            problem = f"the message names the tool {message.envelope.tool!r} but came on {self._tool}'s topic"
            return message._replace(problem=problem)
        return message

    def _admit(self, delivery: Delivery) -> tuple[Part, Message] | None:
        started, payload = time.monotonic(), delivery.payload
        self._metrics.queue.observe(started - delivery.arrived_at)
        encoding = Codec.MSGPACK if delivery.topic == self._msgpack_topic else Codec.JSON
        digest = blake3(payload).digest()  # as safe from collisions as SHA-256, and faster
        try:
            message = self.decode(payload, encoding, digest)
        except InputError as error:
            log.warning("%s: cannot answer a message with no readable id: %s", self._tool, error)
            self._metrics.unreadable.inc()
            return None
        self._metrics.decode.observe(time.monotonic() - started)
        if len(payload) > codec.MAX_MESSAGE_BYTES:
            payload = payload[: codec.HEAD_BYTES]
        envelope = message.envelope
        return Part(self._tool, envelope.id, envelope.number, digest, encoding, payload), message
