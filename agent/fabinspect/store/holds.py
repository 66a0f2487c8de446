"""Stored holds."""

from fabinspect.quality.holds import Hold
from fabinspect.store.database import Database
from fabinspect.store.where import where

HELD = "released_at IS NULL"


def save(db: Database, hold: Hold, body: bytes) -> None:
    db.execute(
        "INSERT INTO holds VALUES (NULL, ?, ?, ?, ?, ?) "
        "ON CONFLICT (hold_id) DO UPDATE SET released_at = excluded.released_at, body = excluded.body",
        (hold.hold_id, hold.tool, hold.lot, hold.released_at and hold.released_at.timestamp(), body),
    )


def standing(
    db: Database, tool: str | None = None, lot: str | None = None, *, limit: int = -1, skip: int = 0
) -> list[Hold]:
    """Newest first."""
    condition, values = where({"tool = ?": tool, "lot = ?": lot}, HELD)
    page = f"SELECT key FROM holds WHERE {condition} ORDER BY +key DESC LIMIT ? OFFSET ?"
    return _select(db, f"key IN ({page})", [*values, limit, skip])


def count(db: Database, tool: str | None = None, lot: str | None = None) -> int:
    condition, values = where({"tool = ?": tool, "lot = ?": lot}, HELD)
    return int(db.execute(f"SELECT count(*) FROM holds WHERE {condition}", values).fetchone()[0])


def lots(db: Database, tool: str | None = None) -> list[str]:
    """The names of those on hold."""
    condition, values = where({"tool = ?": tool}, HELD)
    rows = db.execute(f"SELECT DISTINCT lot FROM holds INDEXED BY standing_holds WHERE {condition}", values)
    return [lot for (lot,) in rows]


def history(db: Database, lot: str) -> list[Hold]:
    return _select(db, "lot = ?", [lot])


def prune(db: Database, before: float, limit: int) -> None:
    db.execute(
        "DELETE FROM holds WHERE key IN (SELECT key FROM holds WHERE released_at < ? LIMIT ?)",
        (before, limit),
    )


def _select(db: Database, condition: str, values: list[object]) -> list[Hold]:
    rows = db.execute(f"SELECT body FROM holds WHERE {condition} ORDER BY key DESC", values)
    return [Hold.model_validate_json(body) for (body,) in rows]
