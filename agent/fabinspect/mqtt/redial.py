"""Connecting again, for as long as it takes."""

import asyncio
import logging
import random
import time
from collections.abc import Awaitable, Callable, Iterator

from fabinspect.mqtt.connection import LinkError, RefusedError

SOUND_LINK_S = 10  # a broker may hang up on each message that it forbids, which is no cause to hurry

log = logging.getLogger(__name__)


class Redial:
    def __init__(self, name: str) -> None:
        self._name = name
        self.has_connected = False
        self.up_since: float | None = None  # on the monotonic clock
        self.problem: str | None = None  # why the link last failed
        self._has_worked = False

    def connected(self) -> None:
        self.has_connected, self.up_since = True, time.monotonic()

    def worked(self) -> None:
        """This connection was of use, so the next is tried at once."""
        self._has_worked = True

    async def run(self, serve: Callable[[], Awaitable[None]]) -> None:
        """`serve` connects, calls `connected`, and raises once the link is lost."""
        waits = backoff()
        while True:
            try:
                await serve()
            except (LinkError, RefusedError) as error:
                # At the start someone is there to mend a setting. Later, giving up helps nobody.
                if isinstance(error, RefusedError) and not self.has_connected:
                    raise
                if self.up_since and (self._has_worked or time.monotonic() > self.up_since + SOUND_LINK_S):
                    waits, self.problem = backoff(), None
                if self.problem != str(error):
                    self.problem = str(error)
                    log.warning("%s: %s; trying again", self._name, error)
            finally:
                self.up_since, self._has_worked = None, False
            await asyncio.sleep(next(waits))


def backoff(first_s: float = 0.1, longest_s: float = 3.0) -> Iterator[float]:
    """Waits between tries, jittered so that a hundred lanes do not come back as one."""
    while True:
        yield first_s * random.uniform(0.5, 1)
        first_s = min(2 * first_s, longest_s)
