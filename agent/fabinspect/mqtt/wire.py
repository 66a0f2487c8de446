"""A connection's socket, read and written many packets at a time.

paho makes five system calls and some twenty objects for each message, which is more than a spectrum
costs to score. So it keeps the session (login, TLS, subscriptions, keep-alive), and messages and their
acknowledgements pass it by. `tests/mqtt` holds what this needs of its insides against a real broker.
"""

import asyncio
import logging
import time
from collections.abc import Callable
from typing import Any

from paho.mqtt.client import Client
from paho.mqtt.enums import MQTTErrorCode

from fabinspect.mqtt import packets

READ_BYTES = 2**18  # more than a TLS record, so that none is left half read where no selector sees it
READS_A_TURN = 16  # then other connections have theirs

log = logging.getLogger(__name__)


class Wire:
    def __init__(self, paho: Client, take: Callable[[int, memoryview], bool]) -> None:
        """`take` is offered each packet's first byte and body. What it declines goes to paho."""
        self._paho, self._take = paho, take
        self._loop = asyncio.get_running_loop()
        self._incoming = bytearray()
        self._outgoing: list[bytes] = []
        self._paused = False
        paho._packet_read = self._read  # type: ignore[method-assign]
        paho.on_socket_register_write = self._write_soon

    def send(self, packet: bytes) -> None:
        """All that is sent in one turn of the event loop leaves together."""
        if not self._outgoing:
            self._loop.call_soon(self.flush)
        self._outgoing.append(packet)

    def flush(self) -> None:
        joined: Any = memoryview(b"".join(self._outgoing))  # paho slices it after each partial write
        self._outgoing.clear()
        if joined and (link := self._paho.socket()):
            self._paho._registered_write = True  # or it would wake the loop to do what the next lines do
            self._paho._packet_queue(command=0, packet=joined, mid=0, qos=0)
            self._write(link)

    def pause(self, paused: bool) -> None:
        link = self._paho.socket()
        if link is None or paused == self._paused:
            return
        self._paused = paused
        if paused:
            self._loop.remove_reader(link.fileno())
        else:
            self._loop.add_reader(link.fileno(), self._paho.loop_read)

    def _write_soon(self, paho: Client, userdata: object, link: Any) -> None:
        self._loop.call_soon_threadsafe(self._write, link)

    def _write(self, link: Any) -> None:
        if self._paho.socket() is link:  # else another socket may have its number by now
            self._paho.loop_write()
        if self._paho.want_write() and link.fileno() >= 0:
            self._loop.add_writer(link.fileno(), self._paho.loop_write)

    def _read(self) -> MQTTErrorCode:
        for _ in range(READS_A_TURN):
            if self._paused:
                break
            try:
                if not (received := self._paho._sock_recv(READ_BYTES)):
                    return MQTTErrorCode.MQTT_ERR_CONN_LOST
            except BlockingIOError:
                break
            except OSError:
                return MQTTErrorCode.MQTT_ERR_CONN_LOST
            self._paho._last_bytes_received = time.monotonic()
            self._incoming += received
            try:
                if problem := self._hand_on():
                    return problem
            except Exception:
                log.exception("hanging up on a packet that cannot be handled")
                return MQTTErrorCode.MQTT_ERR_PROTOCOL
        return MQTTErrorCode.MQTT_ERR_AGAIN

    def _hand_on(self) -> MQTTErrorCode | None:
        stream, taken = memoryview(self._incoming), 0
        for first, body, taken in packets.whole(stream):  # noqa: B007 - the last one counts
            if not self._take(first, body):
                self._paho._in_packet.update(
                    {"command": first, "remaining_length": len(body), "packet": bytearray(body)}
                )
                if problem := self._paho._packet_handle():
                    return problem
        if taken:
            self._incoming = bytearray(stream[taken:])
        return None
