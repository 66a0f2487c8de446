"""One MQTT 3.1.1 connection whose messages are acknowledged by hand.

aiomqtt has no public way to do that, or to stop reading, so this subclass reaches the paho client
inside it. `tests/mqtt` holds it to that contract against a real broker.
"""

import asyncio
import contextlib
import random
import socket
import ssl
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from types import TracebackType
from typing import Any, Self

import aiomqtt
from aiomqtt.exceptions import MqttConnectError
from paho.mqtt.client import MQTTMessage
from paho.mqtt.enums import MQTTErrorCode

from fabinspect.errors import InputError
from fabinspect.mqtt.broker import Broker

KEEPALIVE_S = 30
BAD_LOGIN = {4, 5, 134, 135}  # CONNACK codes, in MQTT 3.1.1 and as paho maps them to 5

LinkError = aiomqtt.MqttError


class RefusedError(InputError):
    """Trying again will not help until someone changes a setting."""


@dataclass(frozen=True, slots=True)
class Delivery:
    topic: str
    payload: bytes
    retained: bool
    arrived_at: float  # on the monotonic clock
    mid: int
    qos: int
    connection: "Connection"

    def acknowledge(self) -> None:
        self.connection.acknowledge(self)


class Connection(aiomqtt.Client):
    def __init__(
        self,
        broker: Broker,
        receive: Callable[[Delivery], None],
        *,
        session: str | None = None,
        will: tuple[str, bytes] | None = None,
    ) -> None:
        """With a `session`, the broker keeps what arrives while we are away. A `will` is retained."""
        super().__init__(
            broker.host,
            broker.port,
            username=broker.username,
            password=broker.password.reveal() if broker.password else None,
            tls_context=broker.tls,
            identifier=session,
            clean_session=session is None,
            will=aiomqtt.Will(*will, qos=1, retain=True) if will else None,
            keepalive=KEEPALIVE_S,
            max_inflight_messages=0,
            # Nagle's algorithm would add 40 ms to each round trip.
            socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
        )
        self._client.manual_ack_set(True)
        self._client.disable_logger()
        self._url = broker.url
        self._receive = receive
        self._unconfirmed: dict[int, Callable[[], None]] = {}
        self._paused = False
        self._read_packet = self._client._packet_read
        self._client._packet_read = self._read_unless_paused  # type: ignore[method-assign]

    async def __aenter__(self) -> Self:
        try:
            return await super().__aenter__()
        except asyncio.CancelledError:
            self._close_socket()
            raise
        except LinkError as error:
            self._close_socket()
            if isinstance(error, MqttConnectError) and any(error.rc == code for code in BAD_LOGIN):
                raise RefusedError(
                    f"the broker at {self._url} refused the login: check broker.username and "
                    "broker.password, or the client certificate"
                ) from None
            if isinstance(error.__context__, ssl.SSLCertVerificationError):
                raise RefusedError(
                    f"the certificate of the broker at {self._url} cannot be trusted "
                    f"({error.__context__.verify_message}): check broker.ca_file and the host name"
                ) from None
            raise LinkError(f"cannot reach the broker at {self._url}: {error}") from None

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        try:
            with contextlib.suppress(LinkError):
                await super().__aexit__(kind, error, trace)
        finally:
            self._close_socket()

    async def listen(self, *topics: str) -> None:
        granted = await self.subscribe([(topic, 1) for topic in topics])
        if any(code != 1 for code in granted):
            raise RefusedError(f"the broker at {self._url} does not let us subscribe to {', '.join(topics)}")

    def post(
        self,
        topic: str,
        payload: bytes,
        *,
        qos: int = 1,
        retain: bool = False,
        on_confirmed: Callable[[], None] | None = None,
    ) -> None:
        """Publish without waiting. If the link is down the message is dropped, and never confirmed."""
        if not self._disconnected.done():
            mid = self._client.publish(topic, payload, qos, retain).mid
            if on_confirmed:
                self._unconfirmed[mid] = on_confirmed

    def acknowledge(self, delivery: Delivery) -> None:
        if not self._disconnected.done():
            self._client.ack(delivery.mid, delivery.qos)

    def pause(self, paused: bool) -> None:
        """Stop reading, so that a backlog waits in the broker rather than in our memory."""
        link = self._client.socket()
        if link is None or paused == self._paused:
            return
        self._paused = paused
        if paused:
            self._loop.remove_reader(link.fileno())
        else:
            if self._misc_task:
                self._misc_task.cancel()  # opening starts it again, along with the reader
            self._on_socket_open(self._client, None, link)

    async def until_lost(self) -> None:
        await asyncio.wait([self._disconnected])
        raise LinkError(f"lost the broker at {self._url}") from self._disconnected.exception()

    def _read_unless_paused(self) -> MQTTErrorCode:
        """At each turn paho reads a packet for every unconfirmed publication, which would overrun a pause."""
        link = self._client.socket()
        if not self._paused or link is None or (isinstance(link, ssl.SSLSocket) and link.pending()):
            return self._read_packet()
        self._loop.remove_reader(link.fileno())  # a resumption takes effect late, and may have been undone
        return MQTTErrorCode.MQTT_ERR_AGAIN

    def _on_socket_register_write(self, client: Any, userdata: Any, sock: Any) -> None:
        def register() -> None:
            if client.socket() is sock:  # aiomqtt would watch its number even once another socket has it
                self._loop.add_writer(sock.fileno(), client.loop_write)

        self._loop.call_soon_threadsafe(register)

    def _close_socket(self) -> None:
        self._client._sock_close()
        if self._disconnected.done() and not self._disconnected.cancelled():
            self._disconnected.exception()  # seen, so that asyncio does not log it

    def _on_message(self, client: Any, userdata: Any, message: MQTTMessage) -> None:
        self._receive(
            Delivery(
                message.topic,
                bytes(message.payload),
                message.retain,
                time.monotonic(),
                message.mid,
                message.qos,
                self,
            )
        )

    def _on_publish(self, client: Any, userdata: Any, mid: int, reason_code: Any, properties: Any) -> None:
        if on_confirmed := self._unconfirmed.pop(mid, None):
            on_confirmed()
        else:
            super()._on_publish(client, userdata, mid, reason_code, properties)

    def _on_disconnect(
        self, client: Any, userdata: Any, flags: Any, reason_code: Any, properties: Any = None
    ) -> None:
        if self._connected.done():
            if not self._connected.cancelled():
                super()._on_disconnect(client, userdata, flags, reason_code, properties)
        else:
            self._connected.set_exception(LinkError("it hung up; it may want TLS or a client certificate"))


def backoff(first_s: float = 0.1, longest_s: float = 3.0) -> Iterator[float]:
    """Waits between tries, jittered so that a hundred lanes do not come back as one."""
    while True:
        yield first_s * random.uniform(0.5, 1)
        first_s = min(2 * first_s, longest_s)
