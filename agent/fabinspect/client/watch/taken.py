"""The files that have been taken, kept in the spool's database so that both change as one."""

import json
import os
from pathlib import Path
from sqlite3 import Connection
from typing import NamedTuple

from fabinspect.client.watch.folder import Version

SCHEMA = """
CREATE TABLE IF NOT EXISTS taken (
    path BLOB PRIMARY KEY,
    version TEXT NOT NULL,
    digest BLOB NOT NULL,
    identity TEXT
);
CREATE INDEX IF NOT EXISTS taken_by_identity ON taken (identity);
"""


class Taken(NamedTuple):
    version: Version
    digest: bytes  # empty if the file could not be read

    @property
    def identity(self) -> str | None:
        """What a file keeps when it is renamed, and a copy does not. Some shares give no inode."""
        inode, modified_ns = self.version.inode, self.version.modified_ns
        return f"{inode} {modified_ns} {self.digest[:16].hex()}" if inode and self.digest else None


def at(db: Connection, path: Path) -> Taken | None:
    row = db.execute("SELECT version, digest FROM taken WHERE path = ?", (os.fsencode(path),)).fetchone()
    return Taken(Version(*json.loads(row[0])), row[1]) if row else None


def has(db: Connection, file: Taken) -> bool:
    """Under any name."""
    return bool(db.execute("SELECT 1 FROM taken WHERE identity = ?", (file.identity,)).fetchone())


def note(db: Connection, path: Path, file: Taken) -> None:
    row = (os.fsencode(path), json.dumps(file.version), file.digest, file.identity)
    db.execute("REPLACE INTO taken VALUES (?, ?, ?, ?)", row)
