import json
from datetime import UTC, datetime

import msgpack
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from fabinspect.errors import InputError
from fabinspect.inspection import Reading
from fabinspect.protocol import codec, json_lists
from fabinspect.protocol.abridge import abridge
from fabinspect.protocol.arrays import Blob, Floats, Image
from fabinspect.protocol.codec import Assembler, Codec, decode, encode


class Sample(Reading):
    values: Floats | None = None
    image: Image | None = None
    blob: Blob | None = None


def through(fields, encoding=Codec.MSGPACK):
    return Assembler(Sample).add(decode(encode({"id": "a", **fields}, encoding), encoding))


@given(
    hnp.arrays(float, st.integers(1, 20), elements=st.floats(-1e300, 1e300)),
    st.binary(),
    st.sampled_from(Codec),
)
def test_numbers_and_bytes_arrive_unchanged(values, blob, encoding):
    reading = through({"values": values, "blob": blob}, encoding)
    assert (reading.values.tolist(), reading.blob) == (values.tolist(), blob)


def test_raw_bytes_of_either_order_keep_their_depth():
    image = through({"image": {"dtype": ">u2", "shape": [1, 2], "data": b"\x01\x00\xff\xff"}}).image
    assert (image.tolist(), image.dtype) == ([[256, 65535]], np.uint16)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (["1", "2"], "numbers only"),
        ([1, None], "numbers only"),
        ([True], "numbers only"),
        ([[1], [1, 2]], "same length"),
        ([1, float("inf")], "index 1"),
        (3, "a list of numbers"),
        ({"dtype": "O", "shape": [1], "data": bytes(8)}, "packed array"),
        ({"dtype": "<f8", "shape": [10**15], "data": bytes(8)}, "packed array"),
        ({"dtype": "<c16", "shape": [1], "data": bytes(16)}, "numbers only"),
    ],
)
def test_what_is_not_finite_numbers_is_refused(values, cause):
    with pytest.raises(InputError, match=f"values: .*{cause}"):
        through({"values": values})


def test_a_large_reading_travels_in_pieces_under_the_packet_limit():
    image = np.random.default_rng(0).integers(0, 4096, (1024, 1344), dtype=np.uint16)
    payloads = [
        encode({"id": "a", "part": n, **piece}) for n, piece in enumerate(codec.split({"image": image}))
    ]
    assembler = Assembler(Sample)
    *early, whole = (assembler.add(decode(payload, Codec.MSGPACK)) for payload in payloads)
    assert max(map(len, payloads)) < 2_000_000
    assert early == [None, None]
    assert np.array_equal(whole.image, image)


def test_pieces_past_the_limit_or_left_unfinished_are_refused(monkeypatch):
    monkeypatch.setattr(codec, "MAX_READING_BYTES", 4)
    with pytest.raises(InputError, match="too large"):
        through({"part": 0, "piece": bytes(5), "more": True})
    with pytest.raises(InputError, match="cannot promise more"):
        through({"part": 0, "last": True, "piece": b"a", "more": True})


def test_the_id_of_a_cut_message_is_still_read():
    message = decode(msgpack.packb({"id": "a", "lot": "0012", "values": [1.0] * 9})[:-5], Codec.MSGPACK)
    assert (message.envelope.id, message.envelope.lot) == ("a", "0012")
    assert "not valid MessagePack" in message.problem


def test_ids_are_text_and_times_are_utc():
    payload = b'{"id": 5, "lot": "1E5", "wafer": 7, "measured_at": "2027-01-02T12:00:00+02:00"}'
    envelope = decode(payload, Codec.JSON).envelope
    assert (envelope.id, envelope.lot, envelope.wafer) == ("5", "1E5", "7")
    assert envelope.measured_at.isoformat() == "2027-01-02T10:00:00+00:00"


def test_a_byte_order_mark_and_a_native_timestamp_are_read():
    noon = datetime(2027, 1, 2, 12, tzinfo=UTC)
    as_windows_saves_it = json.dumps({"id": "m", "measured_at": noon.isoformat()}).encode("utf-8-sig")
    packed = msgpack.packb({"id": "m", "measured_at": noon}, datetime=True)

    assert decode(as_windows_saves_it, Codec.JSON).envelope.measured_at == noon
    assert decode(packed, Codec.MSGPACK).envelope.measured_at == noon


NUMBERS = st.integers(-(2**70), 2**70) | st.floats()
LONG_LISTS = st.lists(NUMBERS | st.booleans() | st.lists(NUMBERS, max_size=2), max_size=3).map(
    lambda odd: [0.5] * json_lists.LONG + odd
)
VALUES = LONG_LISTS | st.recursive(
    NUMBERS | st.none() | st.text('a["\0é', max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("k"), inner),
    max_leaves=3,
)


@given(st.lists(st.tuples(st.text("a[\0", max_size=2), VALUES), max_size=3))
@example([("a", [0.5] * 100), ("a", 1)])
@example([("a", [[0.5]] * 100)])
@example([("a", [0.5] * 99 + [True])])
@example([("a", [0.5] * 100), ("a\0", 2**70)])
def test_json_is_read_as_the_standard_library_reads_it(pairs):
    text = "{" + ",".join(f"{json.dumps(key)}:{json.dumps(value)}" for key, value in pairs) + "}"
    expected, fields = json.loads(text), json_lists.parse(text.encode())

    assert fields.keys() == expected.keys()
    for key, value in fields.items():
        if isinstance(value, np.ndarray):
            assert {type(number) for number in expected[key]} <= {int, float}
            assert value.tolist() == list(map(float, expected[key]))
        else:
            assert json.dumps(value) == json.dumps(expected[key])


def test_an_image_in_json_keeps_its_depth_and_fits_a_packet():
    image = np.random.default_rng(0).integers(0, 256, (1000, 1000), dtype=np.uint8)
    assert len(encode({"image": image}, Codec.JSON)) < 2_000_000
    arrived = through({"image": image}, Codec.JSON).image
    assert arrived.dtype == np.uint8
    assert np.array_equal(arrived, image)


@pytest.mark.parametrize(
    ("fields", "path"),
    [
        ({"reason": "é" * 90_000}, "reason"),
        ({"findings": {"area_um2": 1, "maps": [[0] * 90_000]}}, "findings.maps"),
        ({"findings": {str(number): 0 for number in range(90_000)}}, "findings"),
    ],
)
def test_any_shape_of_reply_can_be_abridged(fields, path):
    payload = abridge(json.dumps({"id": "a", "verdict": "fail", **fields}).encode(), 70_000)
    reply = json.loads(payload)
    assert len(payload) <= 70_000
    assert (reply["id"], reply["verdict"], list(reply["abridged"])) == ("a", "fail", [path])
