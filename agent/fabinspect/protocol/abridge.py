"""Making a reply fit a packet. A broker hangs up on a larger one, as often as it is sent again."""

from typing import Any

import pydantic_core

NOTE_KEY = "abridged"
SMALL_BYTES = 1000  # a map whose values are all under this loses entries instead


def abridge(payload: bytes, limit_bytes: int) -> bytes:
    """Keeps the first half of the largest list or text until it fits, and notes each one's whole length."""
    fields = pydantic_core.from_json(payload)
    lengths: dict[str, int] = {}
    while len(payload) > limit_bytes:
        holder, key = fields, _largest(fields)
        path = [key]
        while isinstance(value := holder[key], dict) and _size(value[inner := _largest(value)]) > SMALL_BYTES:
            holder, key = value, inner
            path.append(key)
        lengths.setdefault(".".join(path), len(value))
        half = len(value) // 2
        holder[key] = dict(list(value.items())[:half]) if isinstance(value, dict) else value[:half]
        payload = pydantic_core.to_json(fields | {NOTE_KEY: lengths})
    return payload


def _largest(fields: dict[str, Any]) -> str:
    return max(fields, key=lambda key: _size(fields[key]))


def _size(value: object) -> int:
    return len(pydantic_core.to_json(value))
