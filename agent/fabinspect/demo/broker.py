"""An embedded broker. It does not redeliver what is unacknowledged, so it is for the demo alone."""

import contextlib
import logging
import socket
from collections.abc import AsyncIterator
from typing import Any

from amqtt.broker import Broker

LOOPBACK = "127.0.0.1"


class EmbeddedBroker(Broker):  # type: ignore[misc]
    """amqtt sends a new client what is retained for everyone's subscriptions, and fails if they change."""

    async def _publish_retained_messages_for_subscription(self, subscription: Any, session: Any) -> None:
        if any(subscriber is session for subscriber, _ in self._subscriptions.get(subscription[0], ())):
            await super()._publish_retained_messages_for_subscription(subscription, session)


def free_port(preferred: int = 0) -> int:
    try:
        with socket.create_server((LOOPBACK, preferred)) as listener:
            port: int = listener.getsockname()[1]
    except OSError:
        if not preferred:
            raise
        return free_port()
    return port


@contextlib.asynccontextmanager
async def embedded_broker() -> AsyncIterator[str]:
    """Gives its URL."""
    logging.getLogger("amqtt").setLevel(logging.CRITICAL)  # it reports each client that leaves as an error
    address = f"{LOOPBACK}:{free_port()}"
    broker = EmbeddedBroker(
        {
            "listeners": {"default": {"type": "tcp", "bind": address}},
            "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
        }
    )
    await broker.start()
    try:
        yield f"mqtt://{address}"
    finally:
        await broker.shutdown()
