"""Stored labels. A label pins its measurement, so that retention spares the raw input."""

import time
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from fabinspect.protocol.replies import Result
from fabinspect.quality.labels import Label
from fabinspect.store import results
from fabinspect.store.database import Database


class Entry(NamedTuple):
    key: int  # of the result
    label: Label
    error: float | None


class Labelled(NamedTuple):
    key: int
    result: Result
    label: Label
    has_raw: bool


def get(db: Database, key: int) -> Label | None:
    row = db.execute("SELECT label FROM labels WHERE result = ?", (key,)).fetchone()
    return Label.model_validate_json(row[0]) if row else None


def put(db: Database, entry: Entry, who: str) -> None:
    db.execute(
        "REPLACE INTO labels SELECT key, tool, ?, ?, ?, ?, ? FROM results WHERE key = ?",
        (time.time(), who, entry.label.decision, entry.error, entry.label.model_dump_json(), entry.key),
    )
    results.pin(db, entry.key, _holder(entry.key))


def remove(db: Database, key: int) -> bool:
    """Whether it had a label."""
    results.unpin(db, _holder(key))
    return db.execute("DELETE FROM labels WHERE result = ?", (key,)).rowcount > 0


def newest_first(db: Database, tool: str, since: datetime | None = None) -> Iterator[Labelled]:
    rows = db.execute(
        "SELECT key, body, label, EXISTS (SELECT 1 FROM raw WHERE raw.result = key) "
        "FROM labels CROSS JOIN results ON key = labels.result "
        "WHERE labels.tool = ? AND measured_at >= ? ORDER BY labels.result DESC",
        (tool, since.timestamp() if since else 0),
    ).fetchall()
    for key, body, label, has_raw in rows:
        yield Labelled(key, Result.model_validate_json(body), Label.model_validate_json(label), bool(has_raw))


def _holder(key: int) -> str:
    return f"label {key}"
