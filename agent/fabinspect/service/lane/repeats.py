"""Whether a message says again what was stored, or uses its id for something else."""

from typing import Any

import numpy as np

from fabinspect.errors import InputError
from fabinspect.protocol import arrays
from fabinspect.protocol.codec import Message, decode
from fabinspect.store.parts import Part

# A tool may stamp these anew each time that it sends.
NOT_DATA = {"tool", "part", "last", "measured_at", "sequence", "max_seconds"}


def is_repeat(stored: Part | None, part: Part, message: Message) -> bool:
    if stored is None:
        return False
    if stored.digest == part.digest:
        return True
    if stored.payload is None:
        return False
    try:  # the same data may come in another key order, or another encoding
        before, now = _content(decode(stored.payload, stored.codec)), _content(message)
        return before.keys() == now.keys() and all(np.array_equal(before[key], now[key]) for key in now)
    except (InputError, ValueError, TypeError):
        return False


def _content(message: Message) -> dict[str, Any]:
    if message.problem:
        raise InputError(message.problem)
    data = {key: arrays.unpack(v) if isinstance(v, dict) else v for key, v in message.data.items()}
    return message.envelope.model_dump(exclude=NOT_DATA) | data
