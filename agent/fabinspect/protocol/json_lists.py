"""JSON whose long lists of numbers become arrays, with no Python object for each number."""

import contextlib
from typing import Any

import numpy as np
import pydantic_core
import simdjson

LONG = 100  # numbers
MAX_KEYS = 64  # simdjson finds each key by a search from the first


def parse(text: bytes) -> Any:
    """simdjson reads a flat object. pydantic reads the rest, NaN included, and says where a fault lies."""
    if 0 < (brackets := text.count(b"[")) <= MAX_KEYS:
        with contextlib.suppress(ValueError, TypeError, KeyError, RuntimeError):
            document = simdjson.Parser().parse(text)
            if isinstance(document, simdjson.Object) and len(document) <= MAX_KEYS:
                fields = {key: document[key] for key in document}
                lists = sum(isinstance(value, simdjson.Array) for value in fields.values())
                # It would flatten a list within a list, and take the first of two equal keys.
                if lists == brackets and len(fields) == len(document):
                    return {key: _plain(value) for key, value in fields.items()}
    return pydantic_core.from_json(text)


def _plain(value: Any) -> Any:
    if isinstance(value, simdjson.Array):
        return np.frombuffer(value.as_buffer(of_type="d")) if len(value) >= LONG else value.as_list()
    return value.as_dict() if isinstance(value, simdjson.Object) else value
