"""Alarms in the manner of ISA-18.2: what calls for one, how occurrences group, and its life cycle."""

import uuid
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any, Self

from pydantic import Field

from fabinspect.errors import InputError
from fabinspect.inspection import Verdict
from fabinspect.protocol.replies import Reply
from fabinspect.quality.audit import Signature

DRIFT = "drift"
FLOOD = 20  # open alarms of one cause on unnamed wafers, after which further ones join the newest


class Severity(StrEnum):
    HIGH = "high"
    MEDIUM = "medium"
    LOW = "low"


class State(StrEnum):
    RAISED = "raised"
    ACKNOWLEDGED = "acknowledged"
    SHELVED = "shelved"
    CLEARED = "cleared"


class Event(StrEnum):
    RAISED = "raised"
    RECURRED = "recurred"
    UPDATED = "updated"  # a scan that alarmed on its way has its result
    ACKNOWLEDGED = "acknowledged"
    SHELVED = "shelved"
    UNSHELVED = "unshelved"
    CLEARED = "cleared"


@dataclass(frozen=True)
class Concern:
    """One occurrence of something that a person should look at."""

    tool: str
    cause: str
    reason: str
    measurement: str | None = None
    lot: str | None = None
    wafer: str | None = None
    verdict: Verdict | None = None
    chart: int | None = None
    digest: bytes = b""  # of a message whose id does not tell it from others, since that was used before

    @property
    def details(self) -> dict[str, Any]:
        """What an alarm repeats of it."""
        return {name: value for name, value in vars(self).items() if name != "digest"}

    @property
    def severity(self) -> Severity:
        if self.verdict is Verdict.FAIL:
            return Severity.HIGH
        return Severity.LOW if self.cause == DRIFT else Severity.MEDIUM

    @property
    def grouping(self) -> tuple[object, ...]:
        """What the occurrences of one alarm share. A drift goes on from lot to lot."""
        if self.chart is not None:
            return self.cause, self.chart
        return self.cause, self.lot, self.wafer

    @property
    def alarms_allowed(self) -> int:
        """Measurements that name no wafer may each be of another one."""
        return FLOOD if self.measurement and not self.wafer else 1


class Alarm(Reply):
    """An alarm as its latest event left it. Its times are the agent's, never a tool's."""

    alarm_id: str
    revision: int = Field(1, description="Rises with each event, so that a consumer can drop repeats")
    event: Event = Event.RAISED
    state: State = State.RAISED
    severity: Severity
    tool: str
    cause: str
    reason: str = Field(description="Of the latest occurrence, like the next five")
    measurement: str | None
    lot: str | None
    wafer: str | None
    verdict: Verdict | None
    chart: int | None
    count: int = Field(1, description="Occurrences")
    raised_at: datetime
    changed_at: datetime
    shelved_until: datetime | None = None
    who: str | None = Field(None, description="The person who put it in this state")
    why: str | None = None

    @classmethod
    def of(cls, concern: Concern, now: datetime) -> Self:
        return cls(
            alarm_id=uuid.uuid4().hex,
            severity=concern.severity,
            raised_at=now,
            changed_at=now,
            **concern.details,
        )

    def recurred(self, concern: Concern, now: datetime) -> Self:
        changes: dict[str, Any] = {"count": self.count + 1, **self._latest(concern)}
        is_news = not concern.wafer or changes["severity"] != self.severity
        if self.state is State.ACKNOWLEDGED and is_news:
            changes |= {"state": State.RAISED, "who": None, "why": None}
        return self._after(Event.RECURRED, now, **changes)

    def updated(self, concern: Concern, now: datetime) -> Self:
        return self._after(Event.UPDATED, now, **self._latest(concern))

    def acknowledged(self, by: Signature, now: datetime) -> Self:
        if self.state is State.ACKNOWLEDGED:
            return self
        return self._moved(Event.ACKNOWLEDGED, State.ACKNOWLEDGED, by, now)

    def shelved(self, by: Signature, now: datetime, until: datetime) -> Self:
        return self._moved(Event.SHELVED, State.SHELVED, by, now, until)

    def unshelved(self, by: Signature | None, now: datetime) -> Self:
        if self.state is not State.SHELVED:
            raise InputError(f"the alarm {self.alarm_id} is {self.state}, not shelved")
        return self._moved(Event.UNSHELVED, State.RAISED, by, now)

    def cleared(self, by: Signature | None, now: datetime) -> Self:
        return self if self.state is State.CLEARED else self._moved(Event.CLEARED, State.CLEARED, by, now)

    def _latest(self, concern: Concern) -> dict[str, Any]:
        worst = min(self.severity, concern.severity, key=list(Severity).index)
        return concern.details | {"severity": worst}

    def _moved(
        self, event: Event, state: State, by: Signature | None, now: datetime, until: datetime | None = None
    ) -> Self:
        if self.state is State.CLEARED:
            raise InputError(f"the alarm {self.alarm_id} is already cleared")
        return self._after(event, now, state=state, shelved_until=until, who=by and by.who, why=by and by.why)

    def _after(self, event: Event, now: datetime, **changes: object) -> Self:
        return self.model_copy(
            update={"event": event, "changed_at": now, "revision": self.revision + 1, **changes}
        )


class OpenAlarms(Reply):
    """Retained: what stands on one tool."""

    tool: str
    count: int
    alarms: list[Alarm] = Field(description="The most urgent, if there are many")
