"""Stored alarms, and the measurements that they count."""

import json
from typing import Any, Literal

from fabinspect.quality.alarms import Alarm, Concern, Severity, State
from fabinspect.store.database import Database
from fabinspect.store.where import where

OPEN = "state != 'cleared'"  # as the partial indexes spell it

Selection = State | Literal["open", "all"]


def add(db: Database, alarm: Alarm, concern: Concern, body: bytes) -> None:
    db.execute(
        "INSERT INTO alarms VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (alarm.alarm_id, alarm.tool, json.dumps(concern.grouping), *_columns(alarm), body),
    )


def update(db: Database, alarm: Alarm, body: bytes) -> None:
    db.execute(
        "UPDATE alarms SET lot = ?, state = ?, severity = ?, changed_at = ?, shelved_until = ?, body = ? "
        "WHERE alarm_id = ?",
        (*_columns(alarm), body, alarm.alarm_id),
    )


def get(db: Database, alarm_id: str) -> Alarm | None:
    return next(iter(_select(db, "alarm_id = ?", alarm_id)), None)


def starting(db: Database, prefix: str) -> list[Alarm]:
    """Two at most, which shows that the prefix is too short."""
    return _select(db, "alarm_id BETWEEN ? AND ? LIMIT 2", prefix, prefix + "~")


def to_join(db: Database, concern: Concern) -> Alarm | None:
    """The newest open alarm of its group, once the group has as many as it may."""
    alike = db.execute(
        f"SELECT alarm_id FROM alarms WHERE tool = ? AND grouping = ? AND {OPEN} ORDER BY key DESC",
        (concern.tool, json.dumps(concern.grouping)),
    ).fetchall()
    return get(db, alike[0][0]) if len(alike) >= concern.alarms_allowed else None


def counting(db: Database, concern: Concern) -> Alarm | None:
    """The alarm that has counted this measurement for this cause."""
    row = db.execute(
        "SELECT alarm_id FROM occurrences WHERE tool = ? AND measurement = ? AND cause = ? AND digest = ?",
        (concern.tool, concern.measurement, concern.cause, concern.digest),
    ).fetchone()
    return get(db, row[0]) if row else None


def count_in(db: Database, alarm: Alarm, concern: Concern) -> None:
    db.execute(
        "INSERT INTO occurrences VALUES (?, ?, ?, ?, ?)",
        (concern.tool, concern.measurement, concern.cause, concern.digest, alarm.alarm_id),
    )


def occurrences(db: Database, alarm_id: str, limit: int) -> list[dict[str, Any]]:
    """The first ones, each with the key of its result if that is stored."""
    rows = db.execute(
        "SELECT measurement AS id, key FROM occurrences LEFT JOIN results "
        "ON results.tool = occurrences.tool AND id = measurement "
        "WHERE alarm_id = ? ORDER BY occurrences.rowid LIMIT ?",
        (alarm_id, limit),
    )
    return list(map(dict, rows))


def of_measurement(db: Database, tool: str, measurement: str) -> list[Alarm]:
    return _select(
        db,
        "alarm_id IN (SELECT alarm_id FROM occurrences WHERE tool = ? AND measurement = ?)",
        tool,
        measurement,
    )


def due_off_shelf(db: Database, now: float) -> list[Alarm]:
    return _select(db, "shelved_until <= ?", now)


def find(
    db: Database,
    state: Selection,
    tool: str | None = None,
    lot: str | None = None,
    *,
    limit: int,
    skip: int = 0,
) -> tuple[int, list[Alarm]]:
    """How many match, and a page of them: the most urgent first, or the last cleared."""
    always = {"open": [OPEN], "all": [], "cleared": ["state = 'cleared'"]}.get(
        state, [OPEN, f"state = '{state}'"]
    )
    condition, values = where({"tool = ?": tool, "lot = ?": lot}, *always)
    order = "changed_at DESC" if state == State.CLEARED else "urgency, key DESC"
    count = db.execute(f"SELECT count(*) FROM alarms WHERE {condition}", values).fetchone()[0]
    return count, _select(db, f"{condition} ORDER BY {order} LIMIT ? OFFSET ?", *values, limit, skip)


def census(db: Database) -> dict[tuple[str, Severity, State], int]:
    """Open alarms by tool, severity and state."""
    rows = db.execute(f"SELECT tool, severity, state, count(*) FROM alarms WHERE {OPEN} GROUP BY 3, 2, 1")
    return {(tool, Severity(severity), State(state)): count for tool, severity, state, count in rows}


def prune(db: Database, before: float, limit: int) -> None:
    db.execute(
        "DELETE FROM alarms WHERE key IN "
        "(SELECT key FROM alarms WHERE state = 'cleared' AND changed_at < ? LIMIT ?)",
        (before, limit),
    )


def _columns(alarm: Alarm) -> tuple[object, ...]:
    until = alarm.shelved_until and alarm.shelved_until.timestamp()
    return alarm.lot, alarm.state.value, alarm.severity.value, alarm.changed_at.timestamp(), until


def _select(db: Database, condition: str, *values: object) -> list[Alarm]:
    rows = db.execute(f"SELECT body FROM alarms WHERE {condition}", values)
    return [Alarm.model_validate_json(body) for (body,) in rows]
