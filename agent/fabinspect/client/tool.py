"""A tool's client. Brokers drop messages silently, so it sends again until the result arrives."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self, Unpack

from pydantic import ValidationError

from fabinspect.client.upload import Upload, data_of
from fabinspect.errors import InputError
from fabinspect.inspection import Command, Playback, Reading
from fabinspect.mqtt import Broker, Connection, Delivery, LinkError, RefusedError, backoff
from fabinspect.protocol import codec
from fabinspect.protocol.codec import Codec
from fabinspect.protocol.envelope import MAX_FAULT_LENGTH, Details, printable
from fabinspect.protocol.replies import Order, Progress, Result, Status
from fabinspect.protocol.topics import Topic

FIRST_RESEND_S = 2
LONGEST_RESEND_S = 30
SOUND_LINK_S = 10  # a broker may hang up on each message that it forbids, which is no cause to hurry

log = logging.getLogger(__name__)


class NoAnswerError(InputError):
    pass


class ToolClient:
    """Use it in `async with`. Several measurements may be on their way at once."""

    def __init__(
        self, broker: Broker, tool: str, *, patience_s: float = 30, encoding: Codec = Codec.MSGPACK
    ) -> None:
        """It gives up once the agent has said nothing for `patience_s`, which may be `math.inf`."""
        self._broker, self._tool, self._patience_s, self._encoding = broker, tool, patience_s, encoding
        self._topic = (Topic.MEASUREMENT if encoding is Codec.JSON else Topic.MEASUREMENT_MSGPACK).of(tool)
        self._replies: dict[str, type[Result | Order | Progress | Status]] = {
            Topic.RESULT.of(tool): Result,
            Topic.COMMAND.of(tool): Order,
            Topic.PROGRESS.of(tool): Progress,
            Topic.STATUS.of(tool): Status,
        }
        self._uploads: dict[str, Upload] = {}
        self._connection: Connection | None = None
        self._link_problem = f"cannot reach the broker at {broker.url}"
        self._has_connected = False
        self._heard_at = 0.0
        self._agent_is_online: bool | None = None  # unknown until its status comes

    async def __aenter__(self) -> Self:
        self._link = asyncio.create_task(self._stay_connected())
        self._link.add_done_callback(self._wake_all)
        return self

    async def __aexit__(self, *_: object) -> None:
        self._link.cancel()
        await asyncio.gather(self._link, return_exceptions=True)

    def check(self) -> None:
        """Raises RefusedError if the broker turned the first login down."""
        if self._link.done():
            self._link.result()

    async def measure(self, reading: Reading, **details: Unpack[Details]) -> Result:
        """Send a measurement of one reading."""
        with self._uploading(details, lambda _: None) as upload:
            await self._send(upload, data_of(reading), last=True)
            return await self._result(upload)

    async def play(
        self,
        playback: Playback,
        *,
        on_progress: Callable[[float | None], None] = lambda _: None,
        **details: Unpack[Details],
    ) -> Result:
        """Send a measurement of any kind. The playback runs in a thread, so it may wait for hardware.

        If it raises InputError the agent is told why, so that the result is `invalid` with an alarm.
        """
        with self._uploading(details, on_progress) as upload:
            try:
                await self._play(upload, playback)
            except NoAnswerError:
                raise
            except InputError as error:
                fault = printable(str(error))[:MAX_FAULT_LENGTH]
                await self._send(upload, {"fault": fault}, last=True)
            finally:
                with contextlib.suppress(ValueError):  # still waiting for its hardware
                    playback.close()
            return await self._result(upload)

    async def _play(self, upload: Upload, playback: Playback) -> None:
        reading = await self._next(upload, playback)
        steered = reading is not None and reading.asks_for_commands
        if reading is not None and not steered:
            # Look ahead once, so that a measurement of one reading is one message.
            first, reading = reading, await self._next(upload, playback)
            await self._send(upload, data_of(first), last=reading is None)
            if reading is None:
                return
        while reading is not None:
            await self._send(upload, data_of(reading), last=False)
            if steered:
                await self._wait(upload, lambda: upload.order is not None)
            if upload.result or (upload.order and upload.order.stop):
                return
            reading = await self._next(upload, playback, upload.order.model_extra if upload.order else None)
        await self._send(upload, {}, last=True)

    async def _next(
        self, upload: Upload, playback: Playback, command: Command | None = None
    ) -> Reading | None:
        """The next reading, unless the playback ends or the agent gives up on it first."""
        reading = asyncio.ensure_future(asyncio.to_thread(_advance, playback, command))
        reading.add_done_callback(lambda _: upload.changed.set())
        while not (reading.done() or upload.result):
            upload.changed.clear()
            await upload.changed.wait()
        return reading.result() if reading.done() else None

    async def _send(self, upload: Upload, data: Mapping[str, Any], *, last: bool) -> None:
        for fields in codec.split(data):
            await self._wait(upload, lambda: upload.has_room)
            if not upload.result:
                self._post(upload.add(fields, last=last and not fields.get("more")))

    async def _result(self, upload: Upload) -> Result:
        await self._wait(upload, lambda: False)
        assert upload.result
        return upload.result

    async def _wait(self, upload: Upload, is_ready: Callable[[], bool]) -> None:
        """Until ready, or until the result has come."""
        began = time.monotonic()
        waits = backoff(FIRST_RESEND_S, LONGEST_RESEND_S)
        while not (upload.result or is_ready()):
            self.check()
            left_s = self._patience_s - (time.monotonic() - max(began, self._heard_at))
            if left_s <= 0:
                raise NoAnswerError(self._why_silent())
            upload.changed.clear()
            try:
                async with asyncio.timeout(min(next(waits), left_s)):
                    await upload.changed.wait()
                waits = backoff(FIRST_RESEND_S, LONGEST_RESEND_S)
            except TimeoutError:
                if self._agent_is_online is not False:  # else copies would only pile up in the broker
                    self._resend(upload)

    @contextlib.contextmanager
    def _uploading(self, details: Details, on_progress: Callable[[float | None], None]) -> Iterator[Upload]:
        upload = Upload(details, self._encoding, on_progress)
        if upload.id in self._uploads:
            raise InputError(f"the measurement {upload.id!r} is already on its way")
        self._uploads[upload.id] = upload
        try:
            yield upload
        finally:
            del self._uploads[upload.id]

    async def _stay_connected(self) -> None:
        waits, logged = backoff(), None
        while True:
            began = time.monotonic()
            try:
                async with Connection(self._broker, self._receive) as connection:
                    self._agent_is_online = None
                    await connection.listen(*self._replies)
                    self._connection, self._has_connected = connection, True
                    self._resend_all()
                    await connection.until_lost()
            except (LinkError, RefusedError) as error:
                # At the start someone is there to mend a setting. Later, giving up helps nobody.
                if isinstance(error, RefusedError) and not self._has_connected:
                    raise
                if self._connection and (self._heard_at > began or time.monotonic() > began + SOUND_LINK_S):
                    waits, logged = backoff(), None
                self._connection, self._link_problem = None, str(error)
                if logged != self._link_problem:
                    log.warning("%s: %s; trying again", self._tool, logged := self._link_problem)
            await asyncio.sleep(next(waits))

    def _receive(self, delivery: Delivery) -> None:
        delivery.acknowledge()
        try:
            reply = self._replies[delivery.topic].model_validate_json(delivery.payload)
        except ValidationError:
            return
        if isinstance(reply, Status):
            was_online, self._agent_is_online = self._agent_is_online, reply.online
            if reply.online and not (was_online or delivery.retained):
                self._resend_all()
            elif not reply.online and was_online is not False:
                log.warning("%s: its agent is offline", self._tool)
        elif not delivery.retained:  # the agent retains no reply, and an old command must not move an arm
            self._heard_at = time.monotonic()
            if upload := self._uploads.get(reply.id):
                upload.hear(reply)

    def _wake_all(self, _: object) -> None:
        for upload in self._uploads.values():
            upload.changed.set()

    def _post(self, payload: bytes) -> None:
        if self._connection:
            self._connection.post(self._topic, payload)

    def _resend(self, upload: Upload) -> None:
        for payload in upload.unstored.values():
            self._post(payload)

    def _resend_all(self) -> None:
        for upload in self._uploads.values():
            self._resend(upload)

    def _why_silent(self) -> str:
        if not self._has_connected:
            return f"nobody answered for the tool {self._tool}: {self._link_problem}"
        return (
            f"nobody answered for the tool {self._tool} within {self._patience_s:g} s: check that the broker "
            f"at {self._broker.url} is up, that an agent serves the tool, "
            "and that this login may publish for it"
        )


def _advance(playback: Playback, command: Command | None) -> Reading | None:
    try:
        return playback.send(command)
    except StopIteration:
        return None
