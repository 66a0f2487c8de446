"""Measurements that wait on the tool's own disk, numbered in order, until their results arrive."""

import contextlib
import json
import os
import shutil
import sqlite3
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, Self, Unpack

import filelock
import msgpack
from pydantic import ConfigDict

from fabinspect.client.upload import data_of, stamp
from fabinspect.durable import sync_folder
from fabinspect.errors import InputError
from fabinspect.inspection import Playback, Reading
from fabinspect.protocol.codec import MAX_READING_BYTES, to_msgpack
from fabinspect.protocol.envelope import Details

MAX_GB = 10.0
READINGS_FILE = "readings.msgpack"
SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
CREATE TABLE IF NOT EXISTS waiting (
    sequence INTEGER PRIMARY KEY AUTOINCREMENT,
    details TEXT NOT NULL,
    folder TEXT NOT NULL,
    size INTEGER NOT NULL
);
"""


class SpoolFullError(InputError):
    pass


class Recorded(Reading):
    """A reading of any kind, as it will travel."""

    model_config = ConfigDict(extra="allow")


class Entry(NamedTuple):
    details: Details
    folder: Path
    size: int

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


class Draft:
    """The files of a measurement that is not in the spool yet."""

    def __init__(self, folder: Path, check_room: Callable[[int], None]) -> None:
        self.folder, self._check_room = folder, check_room
        self.size = 0
        self.is_kept = False

    def write(self, name: str, chunks: Iterable[bytes]) -> None:
        with (self.folder / name).open("wb") as file:
            for chunk in chunks:
                self.size += len(chunk)
                self._check_room(self.size)
                file.write(chunk)
            file.flush()
            os.fsync(file.fileno())


class Spool:
    """One tool's queue, held by one process and safe to share between its threads."""

    def __init__(self, folder: str | Path, max_gb: float = MAX_GB) -> None:
        self.folder = Path(folder).absolute()
        self.max_bytes = int(max_gb * 1e9)
        self._files = self.folder / "waiting"
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._files.mkdir(exist_ok=True)
        self._lock = filelock.FileLock(self.folder / "lock", thread_local=False)
        self._changed = threading.Condition()
        try:
            self._lock.acquire(blocking=False)
            self._db = sqlite3.connect(self.folder / "spool.sqlite", check_same_thread=False)
            self._db.executescript(SCHEMA)
            sizes = dict(self._db.execute("SELECT folder, size FROM waiting"))
        except filelock.Timeout:
            raise InputError(f"another program holds the spool {self.folder}: stop it first") from None
        except sqlite3.Error as error:
            raise InputError(f"cannot open the spool {self.folder}: {error}") from None
        self._count, self._size = len(sizes), sum(sizes.values())
        for left in self._files.iterdir():
            if left.name not in sizes:  # a crash came while it was being added or removed
                shutil.rmtree(left, ignore_errors=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._db.close()
        self._lock.release()

    def __len__(self) -> int:
        return self._count

    def put(self, readings: Reading | Iterable[Reading], **details: Unpack[Details]) -> str:
        """Keep one reading, or all the readings of a scan. Returns the id once they are on disk."""
        if "sequence" in details:
            raise InputError("a spool numbers its measurements itself: leave out sequence")
        details["measured_at"] = stamp(details).measured_at  # a bad detail is refused before a long scan
        with self.drafting() as draft:
            draft.write(READINGS_FILE, map(_pack, [readings] if isinstance(readings, Reading) else readings))
            if not draft.size:
                raise InputError("a measurement needs at least one reading")
            return self.keep(draft, details)

    @contextlib.contextmanager
    def drafting(self) -> Iterator[Draft]:
        draft = Draft(Path(tempfile.mkdtemp(dir=self._files)), self.check_room)
        try:
            yield draft
        finally:
            if not draft.is_kept:
                shutil.rmtree(draft.folder, ignore_errors=True)

    def keep(
        self, draft: Draft, details: Details, also: Callable[[sqlite3.Connection], object] = lambda db: None
    ) -> str:
        """Give the draft the next number. What `also` writes is committed with it, or not at all."""
        envelope = stamp(details)
        sync_folder(draft.folder)
        sync_folder(self._files)
        with self._changed:
            with self.transaction() as db:
                row = (envelope.model_dump_json(exclude_defaults=True), draft.folder.name, draft.size)
                db.execute("INSERT INTO waiting VALUES (NULL, ?, ?, ?)", row)
                also(db)
            draft.is_kept = True
            self._account(1, draft.size)
        return envelope.id

    @contextlib.contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._changed, self._db:
                yield self._db
        except sqlite3.OperationalError as error:
            raise OSError(f"cannot write the spool {self.folder}: {error}") from None

    def oldest(self, timeout_s: float) -> Entry | None:
        """Waits that long for one to come."""
        with self._changed:
            if not self._changed.wait_for(lambda: self._count, timeout_s):
                return None
            sequence, details, folder, size = self._db.execute(
                "SELECT * FROM waiting ORDER BY sequence LIMIT 1"
            ).fetchone()
        entry = Entry(json.loads(details) | {"sequence": sequence}, self._files / folder, size)
        if entry.folder.exists():
            return entry
        self.remove(entry)  # its removal was interrupted
        return None

    def remove(self, entry: Entry) -> None:
        # The files go first and all at once, which makes room for the commit on a full disk.
        with contextlib.suppress(FileNotFoundError):
            shutil.rmtree(entry.folder.rename(entry.folder.with_suffix(".done")))
        with self._changed:
            with self.transaction() as db:
                db.execute("DELETE FROM waiting WHERE sequence = ?", (entry.details["sequence"],))
            self._account(-1, -entry.size)

    def wait_until_empty(self, timeout_s: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: not self._count, timeout_s)

    def check_room(self, size: int) -> None:
        if self._size + size > self.max_bytes:
            raise SpoolFullError(
                f"the spool {self.folder} has no room for more within its {self.max_bytes / 1e9:g} GB: "
                f"{self._count} measurements wait there for the agent"
            )

    def _account(self, count: int, size: int) -> None:
        self._count, self._size = self._count + count, self._size + size
        self._changed.notify_all()


def _pack(reading: Reading) -> bytes:
    if reading.asks_for_commands:
        raise InputError("a scan that the agent steers cannot wait in a spool: use ToolClient.play")
    return to_msgpack(data_of(reading))
