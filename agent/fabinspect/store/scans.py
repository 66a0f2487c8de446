"""Measurements that have parts and no result yet, which a lane takes up again after a restart."""

from fabinspect.store.database import Database


def begin(db: Database, tool: str, measurement: str, model_sha256: str) -> None:
    db.execute("INSERT INTO scans VALUES (?, ?, ?)", (tool, measurement, model_sha256))


def end(db: Database, tool: str, measurement: str) -> None:
    db.execute("DELETE FROM scans WHERE tool = ? AND id = ?", (tool, measurement))


def still_open(db: Database, tool: str) -> dict[str, str]:
    """The bundle that each began with, by id, oldest first."""
    return dict(db.execute("SELECT id, model_sha256 FROM scans WHERE tool = ? ORDER BY rowid", (tool,)))
