"""What we rely on inside aiomqtt and paho, held against a real broker."""

import asyncio

import pytest

from fabinspect.mqtt import Broker, Connection, LinkError, packets
from tests.system.rig import eventually


async def test_only_what_is_acknowledged_by_hand_is_not_sent_again(broker):
    address, inbox = Broker(url=broker.url), asyncio.Queue()
    async with Connection(address, inbox.put_nowait, session="s") as connection:
        await connection.listen("t")
        for payload in [b"stored", b"not stored"]:
            connection.post("t", payload)
        (await inbox.get()).acknowledge()
        await inbox.get()

    async with Connection(address, inbox.put_nowait, session="s"):
        assert (await inbox.get()).payload == b"not stored"


async def test_a_paused_connection_reads_nothing_until_it_resumes(broker):
    address, inbox, confirmed = Broker(url=broker.url), asyncio.Queue(), asyncio.Event()
    async with Connection(address, inbox.put_nowait) as reader, Connection(address, print) as writer:
        await reader.listen("t")
        reader.pause(True)
        writer.post("t", b"waits", on_confirmed=confirmed.set)
        await confirmed.wait()
        await asyncio.sleep(0.2)
        assert inbox.empty()
        reader.pause(False)
        assert (await inbox.get()).payload == b"waits"


async def test_a_lost_broker_is_noticed(broker):
    async with Connection(Broker(url=broker.url), print) as connection:
        broker.stop()
        with pytest.raises(LinkError, match="lost the broker"):
            await connection.until_lost()


async def test_a_closed_socket_is_not_watched_for_writing(broker):
    errors = []
    asyncio.get_running_loop().set_exception_handler(lambda _, context: errors.append(context))
    async with Connection(Broker(url=broker.url), print) as connection:
        connection.post("t", b"just before the link breaks")
        connection._close_socket()
        await asyncio.sleep(0)

    assert not errors


async def test_every_size_of_packet_crosses_to_a_plain_client_and_back(broker, bystander):
    topic, inbox = "fabinspect/v1/tools/é/result", asyncio.Queue()
    head = len(topic.encode()) + 4
    # Either side of each size at which a packet's length takes another byte.
    payloads = [b""] + [b"x" * (2**bits - head + step) for bits in (7, 14, 21) for step in (-1, 0)]
    async with Connection(Broker(url=broker.url), inbox.put_nowait) as connection:
        await connection.listen("back")
        for payload in payloads:
            connection.post(topic, payload)
        await asyncio.to_thread(eventually, lambda: len(bystander.messages) == len(payloads))
        for qos, message in enumerate(bystander.messages):
            bystander.client.publish("back", message.payload, qos % 2)
        returned = [(await inbox.get()).payload for _ in payloads]

    assert sorted(returned) == payloads


def test_a_stream_cut_anywhere_gives_only_its_whole_packets():
    stream = b"\x40\x02\x00\x07" + b"\x30\x80\x01" + bytes(128)
    for size in range(len(stream) + 1):
        ends = [end for _, _, end in packets.whole(memoryview(stream[:size]))]
        assert ends == [end for end in (4, len(stream)) if end <= size]
    with pytest.raises(ValueError, match="four bytes"):
        list(packets.whole(memoryview(b"\x30" + b"\xff" * 5)))


async def test_a_number_that_comes_round_again_confirms_each_message_in_turn(broker):
    confirmed = asyncio.Queue()
    async with Connection(Broker(url=broker.url), print) as connection:
        for name in "ab":
            connection._client._last_mid = 7
            connection.post("t", b"", on_confirmed=lambda name=name: confirmed.put_nowait(name))
        assert [await confirmed.get(), await confirmed.get()] == ["a", "b"]
