"""The audit trail. Entries are added, and dropped only by age."""

from datetime import datetime

from fabinspect.quality.audit import Entry, Signature
from fabinspect.store.database import Database
from fabinspect.store.where import where


def record(db: Database, subject: str, tool: str, action: str, by: Signature | str, now: datetime) -> None:
    """`by` is a person, or the agent's own reason."""
    who, why = (None, by) if isinstance(by, str) else (by.who, by.why)
    db.execute(
        "INSERT INTO audit VALUES (NULL, ?, ?, ?, ?, ?, ?)",
        (now.timestamp(), subject, tool, action, who, why),
    )


def find(
    db: Database, subject: str | None = None, before: int | None = None, limit: int = 1000
) -> list[Entry]:
    """Newest first."""
    condition, values = where({"subject = ?": subject, "key < ?": before})
    rows = db.execute(f"SELECT * FROM audit WHERE {condition} ORDER BY key DESC LIMIT ?", (*values, limit))
    return [Entry(**row) for row in rows]


def prune(db: Database, before: float, limit: int) -> None:
    db.execute(
        "DELETE FROM audit WHERE key IN (SELECT key FROM audit ORDER BY key LIMIT ?) AND at < ?",
        (limit, before),
    )
