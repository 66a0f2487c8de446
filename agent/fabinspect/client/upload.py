"""One measurement on its way to the agent, with no I/O: what to send again, and what has come back."""

import asyncio
import uuid
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any

from fabinspect.inspection import Reading
from fabinspect.protocol import codec
from fabinspect.protocol.codec import Codec
from fabinspect.protocol.envelope import Details, Envelope
from fabinspect.protocol.replies import Order, Progress, Reply, Result
from fabinspect.strict import validate

WINDOW = 16  # parts that may be on their way; a scan's memory on the tool stays this small


def stamp(details: Details) -> Envelope:
    """With a new id and the present time, unless they are given."""
    given = {key: value for key, value in details.items() if value is not None}
    return validate(Envelope, {"id": uuid.uuid4().hex, "measured_at": datetime.now(UTC), **given})


def data_of(reading: Reading) -> dict[str, Any]:
    return {key: value for key, value in reading if key in reading.model_fields_set}


class Upload:
    def __init__(
        self, details: Details, encoding: Codec, on_progress: Callable[[float | None], None]
    ) -> None:
        envelope = stamp(details)
        self.id = envelope.id
        self.parts = 0
        self.unstored: dict[int, bytes] = {}
        self.order: Order | None = None  # only ever the one that the next part must answer
        self.result: Result | None = None
        self.changed = asyncio.Event()
        self._envelope = envelope.model_dump(mode="json", exclude_defaults=True)
        self._encoding = encoding
        self._on_progress = on_progress

    @property
    def has_room(self) -> bool:
        return len(self.unstored) < WINDOW

    def add(self, data: Mapping[str, Any], *, last: bool) -> bytes:
        whole = last and self.parts == 0
        numbering = {} if whole else {"part": self.parts, "last": last}
        payload = self.unstored[self.parts] = codec.encode(
            {**self._envelope, **numbering, **data}, self._encoding
        )
        self.parts += 1
        self.order = None
        return payload

    def hear(self, reply: Reply) -> None:
        match reply:
            case Result():
                self.result = self.result or reply
            case Order() if reply.step == self.parts:
                self.order = reply
            case Progress():
                # The newest part stays: sending it again asks for a lost command or result.
                keep_from = min(reply.stored, self.parts - 1)
                self.unstored = {number: p for number, p in self.unstored.items() if number >= keep_from}
                self._on_progress(reply.progress)
            case _:
                return
        self.changed.set()
