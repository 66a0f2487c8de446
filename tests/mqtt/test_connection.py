"""What we rely on inside aiomqtt and paho, held against a real broker."""

import asyncio

import pytest

from fabinspect.mqtt import Broker, Connection, LinkError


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
