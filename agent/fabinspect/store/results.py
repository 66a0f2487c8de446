"""Stored results, their evidence, and the pins that keep them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import msgpack

from fabinspect.protocol import arrays
from fabinspect.protocol.replies import Result
from fabinspect.store.database import Database


class Raw(NamedTuple):
    passed: bool
    input_size: int
    evidence: bytes


def add(db: Database, batch: Sequence[tuple[Result, bytes]]) -> range:
    """Results, each with its JSON. Returns their keys."""
    db.executemany(
        "INSERT INTO results VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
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
            )
            for result, body in batch
        ),
    )
    [(last,)] = db.execute("SELECT last_insert_rowid()")
    return range(last + 1 - len(batch), last + 1)  # there is one writer at a time


def keep_raw(db: Database, by_key: Mapping[int, Raw]) -> None:
    rows = [(key, passed, size + len(evidence), evidence) for key, (passed, size, evidence) in by_key.items()]
    db.executemany("INSERT INTO raw VALUES (?, ?, ?, ?)", rows)
    db.execute("UPDATE raw_usage SET size = size + ?", (sum(size for _, _, size, _ in rows),))


def bodies(db: Database, tool: str, measurements: Sequence[str]) -> dict[str, bytes]:
    """By id, of those that have a result."""
    marks = ", ".join("?" * len(measurements))
    return dict(
        db.execute(f"SELECT id, body FROM results WHERE tool = ? AND id IN ({marks})", (tool, *measurements))
    )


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
