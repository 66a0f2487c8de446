"""Holds on lots: placed by rule or by a person, and released only by a person."""

import uuid
from datetime import datetime
from typing import Literal, Self

from pydantic import Field

from fabinspect.protocol.replies import Reply
from fabinspect.quality.audit import Signature
from fabinspect.strict import Strict


class HoldRule(Strict):
    on: frozenset[Literal["fail", "review", "invalid", "incomplete", "drift"]] = frozenset({"fail"})
    wafers: int = Field(1, ge=1)  # that must have had one of those verdicts


class Hold(Reply):
    hold_id: str
    state: Literal["held", "released"] = "held"
    tool: str
    lot: str
    reason: str
    alarm_id: str | None = Field(None, description="The alarm that placed it by rule")
    held_at: datetime
    held_by: str | None = None
    released_at: datetime | None = None
    released_by: str | None = None
    release_reason: str | None = None

    @classmethod
    def of(
        cls,
        tool: str,
        lot: str,
        reason: str,
        now: datetime,
        *,
        who: str | None = None,
        alarm_id: str | None = None,
    ) -> Self:
        return cls(
            hold_id=uuid.uuid4().hex,
            tool=tool,
            lot=lot,
            reason=reason,
            alarm_id=alarm_id,
            held_at=now,
            held_by=who,
        )

    def released(self, by: Signature, now: datetime) -> Self:
        changes = {"state": "released", "released_at": now, "released_by": by.who, "release_reason": by.why}
        return self.model_copy(update=changes)


class Holds(Reply):
    """Retained: every lot that one tool holds."""

    tool: str
    count: int
    lots: list[str] = Field(description="Fewer than the count only if they would not fit in a packet")
    holds: list[Hold] = Field(description="The newest, if there are many")
