"""Raising and changing alarms. Each change is stored, audited and published as one."""

from datetime import datetime

import pydantic_core

from fabinspect.protocol.topics import Topic
from fabinspect.quality.alarms import Alarm, Concern, Event, State
from fabinspect.quality.audit import Signature
from fabinspect.store import alarms, audit, outbox, results
from fabinspect.store.database import Database


def announce(db: Database, concern: Concern, now: datetime) -> Alarm:
    """Raise an alarm, or count one more occurrence of an open one."""
    standing = alarms.to_join(db, concern)
    if standing is None:
        alarm = Alarm.of(concern, now)
        alarms.add(db, alarm, concern, _publish(db, alarm))
        audit.record(db, alarm.alarm_id, alarm.tool, alarm.event, alarm.reason, now)
    elif concern.measurement is None and concern.reason == standing.reason:
        return standing  # the same condition, noticed again after a restart
    else:
        alarm = change(db, standing, standing.recurred(concern, now), concern.reason)
    if concern.measurement is not None:
        alarms.count_in(db, alarm, concern)
    return alarm


def change(db: Database, before: Alarm, after: Alarm, by: Signature | str) -> Alarm:
    """`by` is a person, or the agent's own reason."""
    if after is before:
        return before
    alarms.update(db, after, _publish(db, after))
    if after.state is not before.state or after.event is Event.SHELVED:
        audit.record(db, after.alarm_id, after.tool, after.event, by, after.changed_at)
    if after.state is State.CLEARED:
        results.unpin(db, after.alarm_id)
    return after


def end(db: Database, concern: Concern, now: datetime) -> None:
    """Clear the alarm of a condition that has ended. The concern's reason says how."""
    if standing := alarms.to_join(db, concern):
        change(db, standing, standing.cleared(None, now), concern.reason)


def _publish(db: Database, alarm: Alarm) -> bytes:
    body = pydantic_core.to_json(alarm)
    outbox.post(db, alarm.tool, Topic.ALARM, body)
    return body
