import pytest

from fabinspect.protocol.codec import Codec, decode
from fabinspect.service.lane.repeats import is_repeat
from fabinspect.store.parts import Part

DEPTH = 1000  # which the parsers allow, and Python cannot compare


@pytest.mark.parametrize(
    ("codec", "payload"),
    [
        (Codec.JSON, b'{"id": "a", "x": [' + b'{"a":' * DEPTH + b"1" + b"}" * DEPTH + b"]}"),
        (Codec.MSGPACK, b"\x82\xa2id\xa1a\xa1x\x91" + b"\x81\xa1a" * DEPTH + b"\x01"),
    ],
    ids=["JSON", "MessagePack"],
)
def test_other_data_is_no_repeat_however_deep_it_is_nested(codec, payload):
    other = payload.replace(b"1", b"2").replace(b"\x01", b"\x02")
    first, second = Part("t", "a", 0, b"1", codec, other), Part("t", "a", 0, b"2", codec, payload)

    assert not is_repeat(first, second, decode(payload, codec))
