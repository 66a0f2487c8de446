"""One MQTT 3.1.1 connection whose messages are acknowledged by hand, which aiomqtt does not offer."""

import asyncio
import contextlib
import socket
import ssl
import time
from collections.abc import Callable
from types import TracebackType
from typing import Any, NamedTuple, Self

import aiomqtt
from aiomqtt.exceptions import MqttConnectError

from fabinspect.errors import InputError
from fabinspect.mqtt import packets
from fabinspect.mqtt.broker import Broker
from fabinspect.mqtt.wire import Wire

KEEPALIVE_S = 30
BAD_LOGIN = {4, 5, 134, 135}  # CONNACK codes, in MQTT 3.1.1 and as paho maps them to 5

LinkError = aiomqtt.MqttError


class RefusedError(InputError):
    """Trying again will not help until someone changes a setting."""


class Delivery(NamedTuple):
    topic: str
    payload: bytes
    retained: bool
    mid: int  # 0 if it needs no acknowledgement
    arrived_at: float  # on the monotonic clock
    wire: Wire

    def acknowledge(self) -> None:
        if self.mid:
            self.wire.send(packets.puback(self.mid))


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
            # Nagle's algorithm would add 40 ms to each round trip.
            socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
        )
        self._client.disable_logger()
        self._url = broker.url
        self._receive = receive
        # Numbers come round again after 65,535, and confirmations can wait that long behind a backlog.
        self._unconfirmed: dict[int, list[Callable[[], None] | None]] = {}
        self._wire = Wire(self._client, self._take)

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
            self._wire.flush()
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
        mid = self._client._mid_generate()
        if qos:
            self._unconfirmed.setdefault(mid, []).append(on_confirmed)
        self._wire.send(packets.publish(topic, payload, mid, qos, retain))

    def pause(self, paused: bool) -> None:
        """Stop reading, so that a backlog waits in the broker rather than in our memory."""
        self._wire.pause(paused)

    async def until_lost(self) -> None:
        await asyncio.wait([self._disconnected])
        raise LinkError(f"lost the broker at {self._url}") from self._disconnected.exception()

    def _take(self, first: int, body: memoryview) -> bool:
        if first >> 4 == packets.PUBLISH:
            self._receive(Delivery(*packets.read_publish(first, body), time.monotonic(), self._wire))
            return True
        return first >> 4 == packets.PUBACK and self._confirm(int.from_bytes(body))

    def _confirm(self, mid: int) -> bool:
        """Whether it was one that we posted."""
        if not (waiting := self._unconfirmed.pop(mid, None)):
            return False
        on_confirmed = waiting.pop(0)
        if waiting:
            self._unconfirmed[mid] = waiting
        if on_confirmed:
            on_confirmed()
        return True

    def _close_socket(self) -> None:
        self._client._sock_close()
        if self._disconnected.done() and not self._disconnected.cancelled():
            self._disconnected.exception()  # seen, so that asyncio does not log it

    def _on_disconnect(
        self, client: Any, userdata: Any, flags: Any, reason_code: Any, properties: Any = None
    ) -> None:
        if self._connected.done():
            if not self._connected.cancelled():
                super()._on_disconnect(client, userdata, flags, reason_code, properties)
        else:
            self._connected.set_exception(LinkError("it hung up; it may want TLS or a client certificate"))
