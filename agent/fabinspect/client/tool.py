"""A tool's client. Brokers drop messages silently, so it sends again until the result arrives."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Generator, Iterable, Iterator, Mapping
from functools import partial
from typing import Any, Self, Unpack

from fabinspect.client.uplink import Answer, Uplink
from fabinspect.client.upload import Upload, data_of
from fabinspect.errors import InputError
from fabinspect.inspection import Command, Playback, Reading, replay
from fabinspect.mqtt import Broker, backoff
from fabinspect.protocol import codec
from fabinspect.protocol.codec import Codec
from fabinspect.protocol.envelope import MAX_FAULT_LENGTH, Details, printable
from fabinspect.protocol.replies import Result
from fabinspect.protocol.topics import Topic

FIRST_RESEND_S = 2
LONGEST_RESEND_S = 30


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
        self._uploads: dict[str, Upload] = {}
        self._link = Uplink(broker, tool, on_answer=self._hear, on_open=self._resend_all)
        self._heard_at = 0.0

    async def __aenter__(self) -> Self:
        self._linking = asyncio.create_task(self._link.run())
        self._linking.add_done_callback(self._wake_all)
        return self

    async def __aexit__(self, *_: object) -> None:
        self._linking.cancel()
        await asyncio.gather(self._linking, return_exceptions=True)

    def check(self) -> None:
        """Raises RefusedError if the broker turned the first login down."""
        if self._linking.done():
            self._linking.result()

    async def measure(self, reading: Reading, **details: Unpack[Details]) -> Result:
        """Send a measurement of one reading."""
        with self._uploading(details, lambda _: None) as upload:
            await self._send(upload, data_of(reading), last=True)
            return await self._result(upload)

    async def play(
        self,
        readings: Playback | Iterable[Reading],
        *,
        on_progress: Callable[[float | None], None] = lambda _: None,
        in_thread: bool = True,
        **details: Unpack[Details],
    ) -> Result:
        """Send a measurement of any kind. If a generator raises InputError, the result is `invalid`.

        It runs in a thread, so it may wait for hardware. One that only reads a file is quicker without.
        """
        playback = readings if isinstance(readings, Generator) else replay(readings)
        with self._uploading(details, on_progress) as upload:
            try:
                await self._play(upload, partial(_in_thread if in_thread else _in_turn, upload, playback))
            except NoAnswerError:
                raise
            except InputError as error:
                fault = printable(str(error))[:MAX_FAULT_LENGTH]
                await self._send(upload, {"fault": fault}, last=True)
            finally:
                with contextlib.suppress(ValueError):  # still waiting for its hardware
                    playback.close()
            return await self._result(upload)

    async def _play(
        self, upload: Upload, read: Callable[[Command | None], Awaitable[Reading | None]]
    ) -> None:
        reading = await read(None)
        if reading is None:
            raise InputError("the tool gave no reading")
        if not (steered := reading.asks_for_commands):
            # Look ahead once, so that a measurement of one reading is one message.
            first, reading = reading, await read(None)
            await self._send(upload, data_of(first), last=reading is None)
            if reading is None:
                return
        while reading is not None:
            await self._send(upload, data_of(reading), last=False)
            if steered:
                await self._wait(upload, lambda: upload.order is not None)
            if upload.result or (upload.order and upload.order.stop):
                return
            reading = await read(upload.order.model_extra if upload.order else None)
        await self._send(upload, {}, last=True)

    async def _send(self, upload: Upload, data: Mapping[str, Any], *, last: bool) -> None:
        for fields in codec.split(data):
            await self._wait(upload, lambda: upload.has_room)
            if not upload.result:
                self._link.post(self._topic, upload.add(fields, last=last and not fields.get("more")))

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
                if self._link.agent_is_online is not False:  # else copies would only pile up in the broker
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

    def _hear(self, answer: Answer) -> None:
        self._heard_at = time.monotonic()
        if upload := self._uploads.get(answer.id):
            upload.hear(answer)

    def _wake_all(self, _: object) -> None:
        for upload in self._uploads.values():
            upload.changed.set()

    def _resend(self, upload: Upload) -> None:
        for payload in upload.unstored.values():
            self._link.post(self._topic, payload)

    def _resend_all(self) -> None:
        for upload in self._uploads.values():
            self._resend(upload)

    def _why_silent(self) -> str:
        if problem := self._link.never_connected:
            return f"nobody answered for the tool {self._tool}: {problem}"
        return (
            f"nobody answered for the tool {self._tool} within {self._patience_s:g} s: check that the broker "
            f"at {self._broker.url} is up, that an agent serves the tool, "
            "and that this login may publish for it"
        )


async def _in_thread(upload: Upload, playback: Playback, command: Command | None) -> Reading | None:
    """The next reading, unless the playback ends or the agent gives up on it first."""
    reading = asyncio.get_running_loop().run_in_executor(None, _advance, playback, command)
    reading.add_done_callback(lambda _: upload.changed.set())
    while not (reading.done() or upload.result):
        upload.changed.clear()
        await upload.changed.wait()
    return reading.result() if reading.done() else None


async def _in_turn(upload: Upload, playback: Playback, command: Command | None) -> Reading | None:
    if upload.parts:
        await asyncio.sleep(0)  # what was posted leaves while the next is read
    return _advance(playback, command)


def _advance(playback: Playback, command: Command | None) -> Reading | None:
    try:
        return playback.send(command)
    except StopIteration:
        return None
