"""Stored labels. A label pins its measurement, so that retention spares the raw input."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from fabinspect.protocol.replies import Result
from fabinspect.quality.audit import Signature
from fabinspect.quality.labels import Label
from fabinspect.store import audit, results
from fabinspect.store.database import Database
from fabinspect.store.rescoring import CAN_RESCORE

SUBJECT = "labels"  # in the audit trail
LOOKED_AT = 10_000  # of the tool's newest results

# A reference costs a wafer, so among equals each wafer has its turn before any has a second.
MOST_WANTED = f"""
WITH recent AS (
    SELECT key, id, lot, wafer, results.verdict, doubt, misfit, s.verdict AS shadow_verdict,
        CASE WHEN results.verdict = 'review' THEN 0
            WHEN s.verdict != results.verdict THEN 1 ELSE 2 END AS rank
    FROM results LEFT JOIN shadow_results s ON s.result = key
    WHERE results.tool = ? AND results.verdict != 'invalid' AND {CAN_RESCORE}
        AND NOT EXISTS (SELECT 1 FROM labels WHERE labels.result = key)
    ORDER BY key DESC LIMIT {LOOKED_AT}
)
SELECT *, row_number() OVER (PARTITION BY lot, coalesce(wafer, key) ORDER BY rank, doubt DESC) AS turn
FROM recent ORDER BY rank, turn, round(doubt, 2) DESC, misfit DESC, key DESC LIMIT ?
"""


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


def put(db: Database, tool: str, entries: Sequence[Entry], by: Signature) -> None:
    now = datetime.now(UTC)
    for key, label, error in entries:
        row = (key, tool, now.timestamp(), by.who, label.decision, error, label.model_dump_json())
        db.execute("REPLACE INTO labels VALUES (?, ?, ?, ?, ?, ?, ?)", row)
        results.pin(db, key, _holder(key))
    if entries:
        audit.record(db, SUBJECT, tool, f"labelled {len(entries)}", by, now)


def remove(db: Database, tool: str, keys: Iterable[int], by: Signature) -> int:
    """Returns how many had a label."""
    count = 0
    for key in keys:
        results.unpin(db, _holder(key))
        count += db.execute("DELETE FROM labels WHERE result = ?", (key,)).rowcount
    if count:
        audit.record(db, SUBJECT, tool, f"removed {count}", by, datetime.now(UTC))
    return count


def newest_first(db: Database, tool: str, since: datetime | None = None) -> Iterator[Labelled]:
    rows = db.execute(
        "SELECT key, body, label, EXISTS (SELECT 1 FROM raw WHERE raw.result = key) "
        "FROM labels CROSS JOIN results ON key = labels.result "
        "WHERE labels.tool = ? AND measured_at >= ? ORDER BY labels.result DESC",
        (tool, since.timestamp() if since else 0),
    ).fetchall()
    for key, body, label, has_raw in rows:
        yield Labelled(key, Result.model_validate_json(body), Label.model_validate_json(label), bool(has_raw))


def most_wanted(db: Database, tool: str, count: int) -> list[sqlite3.Row]:
    """Unlabelled results by `rank`: 0 if sent to review, 1 if a shadow disagreed, and else 2."""
    return db.execute(MOST_WANTED, (tool, count)).fetchall()


def _holder(key: int) -> str:
    return f"label {key}"
