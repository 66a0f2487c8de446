"""Arrays and bytes as message fields.

An array is a nested list, or `{"dtype": "<f4", "shape": [2, 3], "data": ...}` with its raw bytes in
row-major order. Bytes are binary in MessagePack and base64 in JSON.
"""

import base64
import binascii
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, GetPydanticSchema, WithJsonSchema
from pydantic_core import core_schema

NUMERIC_KINDS = "uif"


def pack(array: NDArray[Any]) -> dict[str, Any]:
    return {"dtype": array.dtype.str, "shape": array.shape, "data": array.tobytes()}


def unpack(packed: dict[str, Any]) -> NDArray[Any]:
    try:
        return np.frombuffer(_bytes(packed["data"]), str(packed["dtype"])).reshape(packed["shape"])
    except (KeyError, TypeError, ValueError, OverflowError, SyntaxError):
        raise ValueError(
            "a packed array needs a dtype, a shape and exactly that many bytes of data"
        ) from None


def _bytes(value: Any) -> Any:
    try:
        return base64.b64decode(value, b"-_", validate=True) if isinstance(value, str) else value
    except binascii.Error:
        raise ValueError("bytes in JSON must be base64") from None


def _array(value: Any) -> NDArray[Any]:
    try:
        return np.asarray(value)
    except ValueError:
        raise ValueError("its rows must all be the same length") from None


def _field(dimensions: int, dtype: type | None) -> GetPydanticSchema:
    def check(value: Any) -> NDArray[Any]:
        array = unpack(value) if isinstance(value, dict) else _array(value)
        kind = array.dtype.kind
        if kind not in NUMERIC_KINDS:
            raise ValueError("it must hold numbers only")
        if array.ndim != dimensions:
            raise ValueError(f"it must be {'a list' if dimensions == 1 else 'rows'} of numbers")
        # argmin is twice as quick as all.
        if kind == "f" and array.size and not (finite := np.isfinite(array)).item(first := finite.argmin()):
            raise ValueError(f"it holds NaN or infinity, first at index {first}")
        return array.astype(dtype or array.dtype.newbyteorder("="), copy=False)

    return GetPydanticSchema(lambda _type, _handler: core_schema.no_info_plain_validator_function(check))


_SCHEMA = WithJsonSchema(
    {"anyOf": [{"type": "array"}, {"type": "object", "required": ["dtype", "shape", "data"]}]}
)

# An array that came in a message may be read-only.
Floats = Annotated[NDArray[np.float64], _field(1, np.float64), _SCHEMA]
FloatRows = Annotated[NDArray[np.float64], _field(2, np.float64), _SCHEMA]
Image = Annotated[NDArray[Any], _field(2, None), _SCHEMA]
Blob = Annotated[bytes, BeforeValidator(_bytes)]
