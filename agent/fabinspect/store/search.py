"""Finding stored results."""

import sqlite3
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

import pydantic_core

from fabinspect.inspection import Verdict
from fabinspect.protocol.replies import Result
from fabinspect.store.database import Database
from fabinspect.store.where import where

BATCH = 200  # results a read, so that a long export never keeps the journal from checkpointing
BRIEF = (
    "key, tool, id, kind, lot, wafer, verdict, "
    "json_extract(CAST(body AS TEXT), '$.measured_at', '$.reason', '$.measures') AS more"
)


class Filter(NamedTuple):
    tool: str | None = None
    lot: str | None = None
    wafer: str | None = None
    id: str | None = None
    verdict: Verdict | None = None
    since: datetime | None = None  # of measuring

    def __str__(self) -> str:
        given = self._asdict().items()
        return ", ".join(f"{name} {str(value)!r}" for name, value in given if value is not None)


def get(db: Database, key: int) -> Result | None:
    row = db.execute("SELECT body FROM results WHERE key = ?", (key,)).fetchone()
    return Result.model_validate_json(row[0]) if row else None


def matching(db: Database, wanted: Filter) -> Iterator[tuple[int, Result]]:
    """With their keys, oldest first."""
    last = 0
    while rows := _select(db, "key, body", wanted, BATCH, after=last):
        yield from ((key, Result.model_validate_json(body)) for key, body in rows)
        last = rows[-1]["key"]


def briefs(
    db: Database, wanted: Filter, limit: int, *, before: int | None = None, after: int | None = None
) -> list[dict[str, Any]]:
    """Results without their findings, which may be large. Newest first, unless `after` is given."""
    found = []
    for row in _select(db, BRIEF, wanted, limit, before=before, after=after):
        brief = dict(row)
        brief["measured_at"], brief["reason"], brief["measures"] = pydantic_core.from_json(brief.pop("more"))
        found.append(brief)
    return found


def verdicts(db: Database, tool: str, limit: int) -> list[dict[str, Any]]:
    """The key and verdict of a tool's latest results, newest first."""
    return list(map(dict, _select(db, "key, verdict", Filter(tool), limit)))


def _select(
    db: Database,
    columns: str,
    wanted: Filter,
    limit: int,
    *,
    before: int | None = None,
    after: int | None = None,
) -> list[sqlite3.Row]:
    # SQLite has no statistics here and favours whichever index spares it a sort, so the narrowest is named.
    always, index = [], ""
    if wanted.lot is not None:
        index = "INDEXED BY results_by_lot"
    elif wanted.verdict not in (None, Verdict.PASS) and wanted.id is None:
        always, index = ["verdict != 'pass'"], "INDEXED BY results_not_passed"
    condition, values = where(
        {
            "tool = ?": wanted.tool,
            "lot = ?": wanted.lot,
            "wafer = ?" if wanted.wafer else "coalesce(wafer, '') = ?": wanted.wafer,
            "id = ?": wanted.id,
            "verdict = ?": wanted.verdict and wanted.verdict.value,
            "measured_at >= ?": wanted.since and wanted.since.timestamp(),
            "key < ?": before,
            "key > ?": after,
        },
        *always,
    )
    order = "key DESC" if after is None else "key"
    keys = f"SELECT key FROM results {index} WHERE {condition} ORDER BY {order} LIMIT ?"
    return db.execute(
        f"SELECT {columns} FROM results WHERE key IN ({keys}) ORDER BY {order}", (*values, limit)
    ).fetchall()
