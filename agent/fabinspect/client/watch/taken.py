"""The files that have been taken, kept in the spool's database so that both change as one."""

import hashlib
import json
import os
from pathlib import Path
from sqlite3 import Connection
from typing import NamedTuple

from fabinspect.client.watch.folder import Version

HEAD_BYTES = 2**22
TIFF_MARKS = (b"II", b"MM")
SCHEMA = """
CREATE TABLE IF NOT EXISTS taken (
    path BLOB PRIMARY KEY,
    version TEXT NOT NULL,
    digest BLOB NOT NULL,
    head BLOB NOT NULL,
    identity TEXT
);
CREATE INDEX IF NOT EXISTS taken_by_identity ON taken (identity);
"""


class Taken(NamedTuple):
    version: Version
    digest: bytes = b""  # empty if no result stands for it: it could not be read, or was withdrawn
    head: bytes = b""

    @property
    def identity(self) -> str | None:
        """What a file keeps when it is renamed, and a copy does not. Some shares give no inode."""
        inode, modified_ns = self.version.inode, self.version.modified_ns
        return f"{inode} {modified_ns} {self.digest[:16].hex()}" if inode and self.digest else None

    def was_a_piece_of(self, path: Path, now: Version) -> bool:
        """Whether the file has been added to, and not written anew."""
        try:
            return now.size > self.version.size and self.head == head_of(path, self.version.size)
        except OSError:
            return False


def head_of(path: Path, size: int) -> bytes:
    """A hash of what stays as it is when a file of that size is added to."""
    with path.open("rb") as file:
        head = file.read(min(size, HEAD_BYTES))
    # A new page of a TIFF changes a link in the page before.
    return hashlib.sha256(head[: size // 2] if head.startswith(TIFF_MARKS) else head).digest()


def at(db: Connection, path: str) -> Taken | None:
    query = "SELECT version, digest, head FROM taken WHERE path = ?"
    row = db.execute(query, (os.fsencode(path),)).fetchone()
    return Taken(Version(*json.loads(row[0])), *row[1:]) if row else None


def last_with_inode(db: Connection, inode: int) -> tuple[str, Taken | None]:
    """The path under which a file may have been taken before it was renamed, and what it then was."""
    query = "SELECT path FROM taken WHERE identity > ? AND identity < ? ORDER BY identity DESC LIMIT 1"
    row = db.execute(query, (f"{inode} ", f"{inode}!")).fetchone()  # "!" follows the space
    return (path := os.fsdecode(row[0]), at(db, path)) if row else ("", None)


def has(db: Connection, file: Taken) -> bool:
    """Under any name."""
    return bool(db.execute("SELECT 1 FROM taken WHERE identity = ?", (file.identity,)).fetchone())


def note(db: Connection, path: str, file: Taken) -> None:
    row = (os.fsencode(path), json.dumps(file.version), file.digest, file.head, file.identity)
    db.execute("REPLACE INTO taken VALUES (?, ?, ?, ?, ?)", row)
