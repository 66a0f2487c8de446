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


def standing(db: Database, tool: str | None = None, lot: str | None = None) -> list[Hold]:
    """Newest first."""
    # The unary plus keeps SQLite to the narrower index.
    return _select(db, *where({"tool = ?": tool, "lot = ?": lot}, HELD if lot is None else f"+{HELD}"))


def history(db: Database, lot: str) -> list[Hold]:
    return _select(db, "lot = ?", [lot])


def census(db: Database) -> dict[str, int]:
    """Held lots by tool."""
    return dict(db.execute(f"SELECT tool, count(*) FROM holds WHERE {HELD} GROUP BY tool"))


def held_lots(db: Database) -> int:
    count: int = db.execute(f"SELECT count(DISTINCT +lot) FROM holds WHERE {HELD}").fetchone()[0]
    return count


def prune(db: Database, before: float, limit: int) -> None:
    db.execute(
        "DELETE FROM holds WHERE key IN (SELECT key FROM holds WHERE released_at < ? LIMIT ?)",
        (before, limit),
    )


def _select(db: Database, condition: str, values: list[object]) -> list[Hold]:
    rows = db.execute(f"SELECT body FROM holds WHERE {condition} ORDER BY key DESC", values)
    return [Hold.model_validate_json(body) for (body,) in rows]
