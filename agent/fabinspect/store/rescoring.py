"""Scoring a stored measurement again, with another model."""

from collections.abc import Callable
from pathlib import Path
from typing import Self

from fabinspect.inspection import Inspector, Outcome, Step, Verdict, drive, replay
from fabinspect.inspectors import kind_named
from fabinspect.protocol.replies import Result
from fabinspect.store import parts
from fabinspect.store.database import Database
from fabinspect.store.search import Filter
from fabinspect.store.where import where
from fabinspect.strict import Strict

# The causes of an `invalid` that no model had a say in.
REFUSED, UNSTORABLE = "message", "unstorable"

# A condition on `results`. Those, and one that was cut short, say nothing about a model, and would
# replay as if sound and whole.
CAN_RESCORE = f"""(
    CASE results.verdict WHEN '{Verdict.INCOMPLETE}' THEN FALSE
        WHEN '{Verdict.INVALID}'
        THEN coalesce(json_extract(CAST(results.body AS TEXT), '$.cause'), '')
            NOT IN ('{REFUSED}', '{UNSTORABLE}')
        ELSE TRUE END
    AND EXISTS (SELECT 1 FROM raw WHERE raw.result = results.key)
)"""


class Disagreement(Strict):
    key: int
    id: str
    lot: str | None
    wafer: str | None
    live_verdict: str
    live_reason: str | None
    verdict: str
    reason: str | None

    @classmethod
    def of(cls, key: int, live: Result, other: Outcome) -> Self:
        return cls(
            key=key,
            id=live.id,
            lot=live.lot,
            wafer=live.wafer,
            live_verdict=live.verdict,
            live_reason=live.reason,
            verdict=other.verdict,
            reason=other.reason,
        )


def choose(db: Database, wanted: Filter, kind: str, limit: int) -> tuple[list[int], int]:
    """Of the newest results that match, the keys of those that can be scored again, and how many cannot."""
    since = wanted.since and wanted.since.timestamp()
    condition, values = where(
        {"tool = ?": wanted.tool, "lot = ?": wanted.lot, "wafer = ?": wanted.wafer, "measured_at >= ?": since}
    )
    rows = db.execute(
        f"SELECT key, kind, {CAN_RESCORE} FROM results WHERE {condition} ORDER BY key DESC LIMIT ?",
        (*values, limit),
    ).fetchall()
    keys = [key for key, its_kind, can in reversed(rows) if can and its_kind == kind]
    return keys, len(rows) - len(keys)


def after(db: Database, tool: str, key: int) -> list[int]:
    """The keys of a tool's later results that can be scored again, oldest first."""
    query = f"SELECT key FROM results WHERE tool = ? AND key > ? AND {CAN_RESCORE} ORDER BY key"
    return [later for (later,) in db.execute(query, (tool, key))]


def rescore(
    db: Database,
    state_dir: Path,
    result: Result,
    inspector: Inspector,
    *,
    time_is_up: Callable[[], bool] = lambda: False,
    on_step: Callable[[Step], None] = lambda step: None,
) -> Outcome:
    assert result.tool
    readings = parts.readings(db, state_dir, result.tool, result.id, kind_named(result.kind).reading)
    return drive(inspector, replay(readings), time_is_up=time_is_up, on_step=on_step)
