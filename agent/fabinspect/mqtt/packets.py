"""The two MQTT 3.1.1 packets that every message costs (sections 2.2, 3.3 and 3.4 of the standard)."""

from collections.abc import Iterator

PUBLISH, PUBACK = 3, 4  # in the upper four bits of a packet's first byte
MAX_LENGTH_BYTES = 4


def publish(topic: str, payload: bytes, mid: int, qos: int, retain: bool) -> bytes:
    name = topic.encode()
    head = len(name).to_bytes(2) + name + (mid.to_bytes(2) if qos else b"")
    fixed, length = [PUBLISH << 4 | qos << 1 | retain], len(head) + len(payload)
    while length > 127:
        fixed.append(length & 127 | 128)
        length >>= 7
    return bytes((*fixed, length)) + head + payload


def puback(mid: int) -> bytes:
    return bytes((PUBACK << 4, 2, mid >> 8, mid & 255))


def whole(stream: memoryview) -> Iterator[tuple[int, memoryview, int]]:
    """The first byte, the body and the end of each packet, as far as the stream holds them whole."""
    start, size = 0, len(stream)
    while True:
        at, length = start + 1, 0
        for place in range(MAX_LENGTH_BYTES):
            if at >= size:
                return
            digit = stream[at]
            at, length = at + 1, length | (digit & 127) << 7 * place
            if digit < 128:
                break
        else:
            raise ValueError("a packet's length runs over four bytes")
        if at + length > size:
            return
        yield stream[start], stream[at : at + length], at + length
        start = at + length


def read_publish(first: int, body: memoryview) -> tuple[str, bytes, bool, int]:
    """Its topic, its payload, whether it was retained, and the number to acknowledge, or 0 at QoS 0."""
    topic_end = 2 + (body[0] << 8 | body[1])
    payload_at = topic_end + (2 if first & 6 else 0)
    mid = int.from_bytes(body[topic_end:payload_at])
    return str(body[2:topic_end], "utf-8"), bytes(body[payload_at:]), bool(first & 1), mid
