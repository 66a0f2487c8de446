"""One measurement as files in a spool: writing them, and playing them back."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import msgpack
from pydantic import ConfigDict

from fabinspect.client.upload import data_of
from fabinspect.durable import write_synced
from fabinspect.errors import InputError
from fabinspect.inspection import Playback, Reading
from fabinspect.protocol.codec import MAX_READING_BYTES, to_msgpack
from fabinspect.protocol.envelope import Details

READINGS_FILE = "readings.msgpack"


class Recorded(Reading):
    """A reading of any kind, as it will travel."""

    model_config = ConfigDict(extra="allow")


class Parcel(NamedTuple):
    details: Details
    folder: Path
    size: int
    note: str  # from whoever packed it, for whoever plays it

    def readings(self) -> Playback:
        try:
            with (self.folder / READINGS_FILE).open("rb") as file:
                unpacker = msgpack.Unpacker(file, max_buffer_size=2 * MAX_READING_BYTES)
                for data in unpacker:
                    yield Recorded.model_validate(data)
                if unpacker.tell() != self.size:
                    raise ValueError("it is cut short")
        except (OSError, ValueError, msgpack.UnpackException) as error:
            raise InputError(f"the tool's spool has lost this measurement: {error}") from None


class Packing:
    """The files of a measurement that is not in the spool yet."""

    def __init__(self, folder: Path, check_room: Callable[[int], None]) -> None:
        self.folder, self._check_room = folder, check_room
        self.size = 0
        self.note = ""
        self.is_kept = False

    def write(self, name: str, chunks: Iterable[bytes]) -> None:
        write_synced(self.folder / name, map(self._counted, chunks))

    def _counted(self, chunk: bytes) -> bytes:
        self.size += len(chunk)
        self._check_room(self.size)
        return chunk

    def write_readings(self, readings: Iterable[Reading]) -> None:
        self.write(READINGS_FILE, map(_pack, readings))
        if not self.size:
            raise InputError("a measurement needs at least one reading")


def _pack(reading: Reading) -> bytes:
    if reading.asks_for_commands:
        raise InputError("a scan that the agent steers cannot wait in a spool: use ToolClient.play")
    return to_msgpack(data_of(reading))
