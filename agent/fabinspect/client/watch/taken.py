"""The files that have been taken, kept in the spool's database so that both change as one."""

import json
import os
from pathlib import Path
from sqlite3 import Connection
from typing import NamedTuple

from fabinspect.client.watch.folder import Version

SCHEMA = """
CREATE TABLE IF NOT EXISTS taken (path BLOB PRIMARY KEY, version TEXT NOT NULL, digest BLOB NOT NULL);
CREATE INDEX IF NOT EXISTS taken_by_digest ON taken (digest);
"""


class Taken(NamedTuple):
    version: Version
    digest: bytes


def at(db: Connection, path: Path) -> Taken | None:
    row = db.execute("SELECT version, digest FROM taken WHERE path = ?", (os.fsencode(path),)).fetchone()
    return Taken(Version(*json.loads(row[0])), row[1]) if row else None


def is_known(db: Connection, path: Path, file: Taken) -> bool:
    """The same content under the same name, or the very same file under a new one."""
    for known_path, version in db.execute("SELECT path, version FROM taken WHERE digest = ?", (file.digest,)):
        known = Version(*json.loads(version))
        was_moved = (known.inode, known.modified_ns) == (file.version.inode, file.version.modified_ns)
        if known_path == os.fsencode(path) or (was_moved and known.inode):
            return True
    return False


def note(db: Connection, path: Path, file: Taken) -> None:
    db.execute(
        "REPLACE INTO taken VALUES (?, ?, ?)", (os.fsencode(path), json.dumps(file.version), file.digest)
    )
