"""What a lane needs to go on after a restart: its open scans, its tool's count, and suspect messages."""

from collections.abc import Iterable

from fabinspect.store.database import Database


def begin(db: Database, tool: str, measurement: str, model_sha256: str) -> None:
    db.execute("INSERT INTO scans VALUES (?, ?, ?)", (tool, measurement, model_sha256))


def end(db: Database, tool: str, measurement: str) -> None:
    db.execute("DELETE FROM scans WHERE tool = ? AND id = ?", (tool, measurement))


def still_open(db: Database, tool: str) -> dict[str, str]:
    """The bundle that each began with, by id, oldest first."""
    return dict(db.execute("SELECT id, model_sha256 FROM scans WHERE tool = ? ORDER BY rowid", (tool,)))


def sequence(db: Database, tool: str) -> str | None:
    row = db.execute("SELECT state FROM sequences WHERE tool = ?", (tool,)).fetchone()
    return row[0] if row else None


def save_sequence(db: Database, tool: str, state: str) -> None:
    db.execute("INSERT OR REPLACE INTO sequences VALUES (?, ?)", (tool, state))


def blame(db: Database, digests: Iterable[bytes]) -> dict[bytes, int]:
    """Count a crash against each, and return the crashes of all suspects."""
    db.executemany(
        "INSERT INTO suspects VALUES (?, 1) ON CONFLICT DO UPDATE SET crashes = crashes + 1",
        ((digest,) for digest in digests),
    )
    return dict(db.execute("SELECT digest, crashes FROM suspects"))


def acquit(db: Database, digest: bytes) -> None:
    db.execute("DELETE FROM suspects WHERE digest = ?", (digest,))
