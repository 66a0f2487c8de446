"""Placing and releasing holds. Each change is stored, audited and published as one."""

from datetime import datetime

import pydantic_core

from fabinspect.errors import InputError
from fabinspect.protocol.topics import Topic
from fabinspect.quality.audit import Signature
from fabinspect.quality.holds import Hold
from fabinspect.store import audit, holds, lots, outbox, results
from fabinspect.store.database import Database


def place(db: Database, hold: Hold, by: Signature | str) -> Hold:
    """Returns the hold that stands: an earlier one, if that tool holds the lot already."""
    if standing := holds.standing(db, hold.tool, hold.lot):
        return standing[0]
    _commit(db, hold, by, hold.held_at)
    return hold


def release(db: Database, lot: str, tool: str | None, by: Signature, now: datetime) -> list[Hold]:
    """Every tool's hold on the lot, unless one is named."""
    released = [hold.released(by, now) for hold in holds.standing(db, tool, lot)]
    if not released:
        hint = lots.with_lost_zeros(db, lot)
        raise InputError(f"the lot {lot!r} is not on hold" + (f" at {tool}" if tool else "") + hint)
    for hold in released:
        _commit(db, hold, by, now)
        results.unpin(db, hold.hold_id)
    return released


def _commit(db: Database, hold: Hold, by: Signature | str, now: datetime) -> None:
    body = pydantic_core.to_json(hold)
    holds.save(db, hold, body)
    audit.record(db, hold.hold_id, hold.tool, f"{hold.state} lot {hold.lot}", by, now)
    outbox.post(db, hold.tool, Topic.HOLD, body)
