"""A tool's messages as JSON or MessagePack, and large readings as pieces."""

import contextlib
from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping
from enum import StrEnum
from typing import Any, NamedTuple

import msgpack
import numpy as np
import pydantic_core

from fabinspect.errors import InputError
from fabinspect.inspection import Reading
from fabinspect.protocol import arrays, json_lists
from fabinspect.protocol.envelope import Envelope
from fabinspect.strict import validate

MAX_MESSAGE_BYTES = 32 * 2**20
MAX_READING_BYTES = 256 * 2**20  # once its pieces are joined
PIECE_BYTES = 2**20  # under Mosquitto 2.1's default packet limit of 2,000,000
HEAD_BYTES = 2**16  # how much of an unreadable message is searched for its id
MAX_LISTED = 10_000  # numbers of an array in JSON; more are packed, which is smaller and far quicker
FIRST_BUFFER_BYTES = 4096  # it grows as needed; msgpack's own 256 kB takes longer than a small value
AS_DATETIME = 3  # how msgpack gives its timestamps
ENVELOPE_KEYS = frozenset(Envelope.model_fields)


class Codec(StrEnum):
    JSON = "JSON"
    MSGPACK = "MessagePack"


class Message(NamedTuple):
    envelope: Envelope
    data: dict[str, Any]  # the reading's keys, not yet validated
    problem: str | None = None  # why the message is unusable, though its id could be read

    @property
    def is_last(self) -> bool:
        # A bare id opens a steered scan; anything else without a part number is a whole measurement.
        return self.envelope.last or (self.envelope.part is None and bool(self.data or self.envelope.piece))

    @property
    def only_closes(self) -> bool:
        """Whether it ends a scan and carries nothing to inspect."""
        envelope = self.envelope
        is_empty = not (self.data or self.problem or envelope.fault) and envelope.piece is None
        return envelope.last and envelope.number > 0 and is_empty


def to_msgpack(value: object) -> bytes:
    packed: bytes = msgpack.packb(value, default=_plain, buf_size=FIRST_BUFFER_BYTES)
    return packed


def encode(fields: Mapping[str, Any], codec: Codec = Codec.MSGPACK) -> bytes:
    if codec is Codec.MSGPACK:
        return to_msgpack(fields)
    return pydantic_core.to_json(fields, bytes_mode="base64", fallback=_listed_or_packed)


def split(data: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    """A reading's keys as they are, or as pieces if one message might be too large for a broker."""
    packed = to_msgpack(data)
    if len(packed) <= PIECE_BYTES:
        yield data
        return
    for start in range(0, len(packed), PIECE_BYTES):
        yield {"piece": packed[start : start + PIECE_BYTES], "more": start + PIECE_BYTES < len(packed)}


def decode(payload: bytes, codec: Codec) -> Message:
    """Raises InputError only if no id can be read, since then there is nobody to answer."""
    fields = None
    try:
        if len(payload) > MAX_MESSAGE_BYTES:
            raise InputError(
                f"the message is too large: {len(payload):,} bytes, over the limit of "
                f"{MAX_MESSAGE_BYTES:,}. Send a large reading in pieces"
            )
        fields = _parse(payload, codec)
        envelope = validate(Envelope, {key: fields[key] for key in fields.keys() & ENVELOPE_KEYS})
    except InputError as error:
        salvaged = _salvage(fields) if fields else skim(payload, codec)
        if salvaged is None:
            raise
        return Message(salvaged, {}, str(error))
    return Message(envelope, {key: value for key, value in fields.items() if key not in ENVELOPE_KEYS})


def skim(payload: bytes, codec: Codec) -> Envelope | None:
    """What the head of a message says about it, for one that cannot be read whole."""
    return _salvage(_parse_head(payload[:HEAD_BYTES], codec))


class Assembler:
    """Turns the parts of one measurement, given in order, into its readings."""

    def __init__(self, reading: type[Reading]) -> None:
        self._reading = reading
        self._pieces: list[bytes] = []
        self._size = 0  # of those

    def add(self, message: Message) -> Reading | None:
        envelope, data, problem = message
        if problem or envelope.fault:
            raise InputError(problem or envelope.fault)
        if envelope.piece is None:
            if self._pieces:
                raise InputError(f"part {envelope.number} should carry the next piece of a reading")
            return None if message.only_closes else validate(self._reading, data)
        if data or (envelope.more and message.is_last):
            raise InputError("a piece comes with no other data, and the last part cannot promise more")
        self._pieces.append(envelope.piece)
        self._size += len(envelope.piece)
        if self._size > MAX_READING_BYTES:
            raise InputError(f"the reading is too large: over the limit of {MAX_READING_BYTES:,} bytes")
        if envelope.more:
            return None
        joined, self._pieces, self._size = b"".join(self._pieces), [], 0
        return validate(self._reading, _parse(joined, Codec.MSGPACK))


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return arrays.pack(value)
    return value.item() if isinstance(value, np.generic) else pydantic_core.to_jsonable_python(value)


def _listed_or_packed(array: Any) -> Any:
    return arrays.pack(array) if array.size > MAX_LISTED else array.tolist()


def _parse(payload: bytes, codec: Codec) -> dict[str, Any]:
    try:
        # Both parsers refuse deep nesting themselves.
        if codec is Codec.JSON:
            fields = json_lists.parse(payload.removeprefix(BOM_UTF8))
        else:
            fields = msgpack.unpackb(payload, timestamp=AS_DATETIME)
    except (ValueError, OverflowError) as error:
        raise InputError(f"the message is not valid {codec}: {str(error) or type(error).__name__}") from None
    if not isinstance(fields, dict):
        raise InputError(f"the message must be a {codec} object with an id and the data")
    return fields


def _parse_head(head: bytes, codec: Codec) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    with contextlib.suppress(ValueError, TypeError, OverflowError, msgpack.OutOfData):
        if codec is Codec.JSON:
            fields.update(pydantic_core.from_json(head.removeprefix(BOM_UTF8), allow_partial=True))
        else:
            unpacker = msgpack.Unpacker(max_buffer_size=HEAD_BYTES)
            unpacker.feed(head)
            for _ in range(unpacker.read_map_header()):
                key = unpacker.unpack()
                fields[key] = unpacker.unpack()
    return fields


def _salvage(fields: Mapping[str, Any]) -> Envelope | None:
    """As much of a bad message's envelope as is sound."""
    sound: dict[str, Any] = {}
    envelope = None
    for key in ("id", "lot", "wafer", "part", "sequence"):
        with contextlib.suppress(InputError):
            envelope = validate(Envelope, sound | {key: fields.get(key)})
            sound[key] = fields.get(key)
    return envelope
