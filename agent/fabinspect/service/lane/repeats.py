"""Whether a message says again what was stored, or uses its id for something else."""

from datetime import UTC, datetime
from typing import Any

import numpy as np
import pydantic_core

from fabinspect.bundle import Bundle
from fabinspect.errors import InputError
from fabinspect.inspection import Outcome, Verdict
from fabinspect.protocol import arrays
from fabinspect.protocol.codec import Message, decode
from fabinspect.protocol.replies import Result
from fabinspect.protocol.topics import Topic
from fabinspect.quality.alarms import Concern
from fabinspect.service.lane.ledger import Ledger
from fabinspect.store.parts import Part

REUSED = "reused_id"
# A tool may stamp these anew each time that it sends.
NOT_DATA = {"tool", "part", "last", "measured_at", "sequence", "max_seconds"}


def answer_again(ledger: Ledger, result: bytes, part: Part, message: Message, bundle: Bundle) -> bool:
    """Answer a message whose id has a result already. Returns whether it was a repeat."""
    stored = ledger.part(part.id, part.number)
    # A scan that ended early still has parts on their way. After a pass, none may carry a reading.
    straggles = stored is None and (
        message.only_closes or pydantic_core.from_json(result)["verdict"] != Verdict.PASS
    )
    if straggles or is_repeat(stored, part, message):
        ledger.replies.append((Topic.RESULT, result))
        return True
    at, verdict = message.envelope, Verdict.INVALID
    reason = f"the id {at.id!r} was already used for other data; measuring again takes a new id"
    refusal = Result.of(Outcome(verdict, reason, REUSED), at, part.tool, bundle, datetime.now(UTC))
    ledger.replies.append((Topic.RESULT, pydantic_core.to_json(refusal)))
    ledger.raise_alarm(
        Concern(part.tool, REUSED, reason, at.id, at.lot, at.wafer, verdict, digest=part.digest)
    )
    return False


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
    except (InputError, ValueError, TypeError, RecursionError):
        return False


def _content(message: Message) -> dict[str, Any]:
    if message.problem:
        raise InputError(message.problem)
    data = {key: arrays.unpack(v) if isinstance(v, dict) else v for key, v in message.data.items()}
    return message.envelope.model_dump(exclude=NOT_DATA) | data
