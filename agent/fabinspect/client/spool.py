"""Measurements that wait on the tool's own disk, numbered in order, until their results arrive."""

import contextlib
import json
import shutil
import sqlite3
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Self, Unpack

import filelock

from fabinspect.client.parcel import Packing, Parcel
from fabinspect.client.upload import stamp
from fabinspect.durable import sync_folder
from fabinspect.errors import InputError
from fabinspect.inspection import Reading
from fabinspect.protocol.envelope import Details

MAX_GB = 10.0
SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
CREATE TABLE IF NOT EXISTS waiting (
    sequence INTEGER PRIMARY KEY AUTOINCREMENT,
    details TEXT NOT NULL,
    folder TEXT NOT NULL,
    size INTEGER NOT NULL,
    note TEXT NOT NULL
);
"""


class SpoolFullError(InputError):
    pass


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
        with self.packing() as packing:
            packing.write_readings([readings] if isinstance(readings, Reading) else readings)
            return self.keep(packing, details)

    @contextlib.contextmanager
    def packing(self) -> Iterator[Packing]:
        packing = Packing(Path(tempfile.mkdtemp(dir=self._files)), self.check_room)
        try:
            yield packing
        finally:
            if not packing.is_kept:
                shutil.rmtree(packing.folder, ignore_errors=True)

    def keep(
        self,
        packing: Packing,
        details: Details,
        also: Callable[[sqlite3.Connection], object] = lambda db: None,
    ) -> str:
        """Give it the next number. What `also` writes is committed with it, or not at all."""
        envelope = stamp(details)
        described = envelope.model_dump_json(exclude_defaults=True)
        sync_folder(packing.folder)
        sync_folder(self._files)
        with self._changed:
            with self.transaction() as db:
                row = (described, packing.folder.name, packing.size, packing.note)
                db.execute("INSERT INTO waiting VALUES (NULL, ?, ?, ?, ?)", row)
                also(db)
            packing.is_kept = True
            self._account(1, packing.size)
        return envelope.id

    @contextlib.contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._changed, self._db:
                yield self._db
        except sqlite3.OperationalError as error:
            raise OSError(f"cannot write the spool {self.folder}: {error}") from None

    def oldest(self, timeout_s: float) -> Parcel | None:
        """Waits that long for one to come."""
        with self._changed:
            if not self._changed.wait_for(lambda: self._count, timeout_s):
                return None
            sequence, details, folder, size, note = self._db.execute(
                "SELECT * FROM waiting ORDER BY sequence LIMIT 1"
            ).fetchone()
        parcel = Parcel(json.loads(details) | {"sequence": sequence}, self._files / folder, size, note)
        if parcel.folder.exists():
            return parcel
        self.remove(parcel)  # its removal was interrupted
        return None

    def remove(self, parcel: Parcel) -> None:
        # The files go first and all at once, which makes room for the commit on a full disk.
        with contextlib.suppress(FileNotFoundError):
            shutil.rmtree(parcel.folder.rename(parcel.folder.with_suffix(".done")))
        with self._changed:
            with self.transaction() as db:
                db.execute("DELETE FROM waiting WHERE sequence = ?", (parcel.details["sequence"],))
            self._account(-1, -parcel.size)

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
