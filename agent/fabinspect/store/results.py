"""Stored results, their evidence, and the pins that keep them."""

from typing import Any

import msgpack

from fabinspect.inspection import Verdict
from fabinspect.protocol import arrays
from fabinspect.protocol.replies import Result
from fabinspect.store.database import Database


def add(db: Database, result: Result, body: bytes) -> int:
    """Returns the result's key."""
    cursor = db.execute(
        "INSERT INTO results VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            result.tool,
            result.id,
            result.kind,
            result.lot,
            result.wafer,
            result.verdict.value,
            result.model.sha256,
            result.measured_at.timestamp(),
            result.scored_at.timestamp(),
            result.misfit,
            result.doubt,
            body,
        ),
    )
    assert cursor.lastrowid is not None
    return cursor.lastrowid


def keep_raw(db: Database, key: int, verdict: Verdict, input_size: int, evidence: bytes) -> None:
    size = input_size + len(evidence)
    db.execute("INSERT INTO raw VALUES (?, ?, ?, ?)", (key, verdict is Verdict.PASS, size, evidence))
    db.execute("UPDATE raw_usage SET size = size + ?", (size,))


def body(db: Database, tool: str, measurement: str) -> bytes | None:
    row = db.execute("SELECT body FROM results WHERE tool = ? AND id = ?", (tool, measurement)).fetchone()
    return row[0] if row else None


def evidence(db: Database, key: int) -> dict[str, Any] | None:
    """None once retention has dropped it."""
    row = db.execute("SELECT evidence FROM raw WHERE result = ?", (key,)).fetchone()
    return msgpack.unpackb(row[0], object_hook=_array_or_map, strict_map_key=False) if row else None


def pin(db: Database, key: int, holder: str) -> None:
    db.execute("INSERT OR IGNORE INTO pins VALUES (?, ?)", (key, holder))


def unpin(db: Database, holder: str) -> None:
    db.execute("DELETE FROM pins WHERE holder = ?", (holder,))


def _array_or_map(fields: dict[str, Any]) -> Any:
    return arrays.unpack(fields) if fields.keys() == {"dtype", "shape", "data"} else fields
