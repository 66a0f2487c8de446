"""Opening the journal, and keeping its schema up to date."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fabinspect.errors import InputError

JOURNAL_FILE = "journal.sqlite"
HASH_NAME = "[0-9a-f]" * 64  # a glob for what we may delete: a state folder can hold a person's files too
SCHEMA = Path(__file__).parent / "schema"  # folder N takes the journal from version N - 1 to N
BUSY_TIMEOUT_S = 30
PAGE_BYTES = 16_384  # a spectrum fills several pages, and each costs a system call or two

Database = sqlite3.Connection


def connect(state_dir: Path, *, writable: bool = False) -> Database:
    """A connection to an existing journal. Any number may be open beside the agent's."""
    if not (state_dir / JOURNAL_FILE).is_file():
        raise InputError(f"there is no journal in {state_dir}: no agent has run with this state_dir")
    db = _open(state_dir, "rw" if writable else "ro")
    if _version(db, state_dir) < _latest():
        raise InputError(f"the journal in {state_dir} is of an older version: `fabinspect run` upgrades it")
    return db


def create_or_upgrade(state_dir: Path) -> Database:
    db = _open(state_dir, "rwc")
    found = _version(db, state_dir)
    db.execute(f"PRAGMA page_size = {PAGE_BYTES}")
    db.execute("PRAGMA journal_mode = WAL")
    for version in range(found + 1, _latest() + 1):
        script = "\n".join(file.read_text() for file in sorted((SCHEMA / str(version)).glob("*.sql")))
        try:
            db.executescript(f"BEGIN IMMEDIATE;\n{script}\nPRAGMA user_version = {version}; COMMIT;")
        except sqlite3.Error as error:
            db.close()
            raise InputError(
                f"cannot bring the journal in {state_dir} to version {version}: {error}"
            ) from None
    return db


@contextmanager
def transaction(db: Database) -> Iterator[None]:
    with db:
        db.execute("BEGIN IMMEDIATE")
        yield


def _open(state_dir: Path, mode: str) -> Database:
    uri = f"{(state_dir / JOURNAL_FILE).absolute().as_uri()}?mode={mode}"
    try:
        db = sqlite3.connect(uri, BUSY_TIMEOUT_S, uri=True, isolation_level=None, check_same_thread=False)
        db.execute("PRAGMA synchronous = FULL")
    except sqlite3.Error as error:
        raise InputError(f"cannot open the journal in {state_dir}: {error}") from None
    db.execute("PRAGMA foreign_keys = ON")
    db.execute("PRAGMA secure_delete = OFF")  # some builds overwrite every freed page
    db.row_factory = sqlite3.Row
    return db


def _latest() -> int:
    return max(int(folder.name) for folder in SCHEMA.glob("[0-9]*"))


def _version(db: Database, state_dir: Path) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > _latest():
        db.close()
        raise InputError(
            f"the journal in {state_dir} has version {version}, and this fabinspect reads up to "
            f"{_latest()}: upgrade fabinspect"
        )
    return version
