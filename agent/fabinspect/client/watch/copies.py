"""A tool's file as a parcel in the spool, so that the tool may overwrite it while the agent is away."""

import hashlib
import json
import logging
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from fabinspect.client.parcel import Packing, Parcel
from fabinspect.errors import InputError
from fabinspect.inspection import Playback

CHUNK_BYTES = 2**20

log = logging.getLogger(__name__)


class UnreadableError(Exception):
    """The fault of the tool's file, not of the spool's disk."""


def pack_copy(packing: Packing, paths: Sequence[Path]) -> bytes:
    """A file followed by its companions. Returns the hash of them all."""
    digest = hashlib.sha256()
    for path in paths:
        packing.write(path.name, _chunks(path, digest.update))
    packing.note = json.dumps({"path": str(paths[0])})
    return digest.digest()


def pack_fault(packing: Packing, fault: str) -> None:
    """In place of a file. Its result is `invalid` for that reason, with an alarm."""
    packing.note = json.dumps({"fault": fault})


def play_copy(parcel: Parcel, play: Callable[[Path], Playback]) -> Playback:
    """An error names the file where the tool wrote it."""
    note = json.loads(parcel.note)
    if "fault" in note:
        raise InputError(note["fault"])
    original = Path(note["path"])
    if not (copy := parcel.folder / original.name).is_file():
        raise InputError(f"the spool has lost its copy of {original}")
    try:
        yield from play(copy)
    except InputError as error:
        raise InputError(str(error).replace(str(parcel.folder), str(original.parent))) from None
    except Exception as error:  # a reader's bug must not hold up every file behind this one
        log.exception("reading %s failed", original)
        raise InputError(f"reading {original} failed: {error!r}") from None


def _chunks(path: Path, tap: Callable[[bytes], object]) -> Iterator[bytes]:
    try:
        with path.open("rb") as file:
            while chunk := file.read(CHUNK_BYTES):
                tap(chunk)
                yield chunk
    except OSError as error:
        raise UnreadableError(f"{path}: {error.strerror}") from None
