"""What the agent says to a tool."""

from datetime import datetime
from functools import lru_cache
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field

from fabinspect.bundle import Bundle
from fabinspect.inspection import Measure, Outcome, Verdict
from fabinspect.protocol.envelope import Context, Die, Point


class Reply(BaseModel):
    """Unknown keys are kept, so that a tool's client outlives an upgrade of the agent."""

    model_config = ConfigDict(extra="allow", frozen=True, defer_build=True)


class ModelId(Reply):
    name: str
    sha256: str

    @staticmethod
    def of(bundle: Bundle) -> "ModelId":
        return _model_id(bundle.manifest.name, bundle.sha256)


@lru_cache
def _model_id(name: str, sha256: str) -> ModelId:
    return ModelId(name=name, sha256=sha256)


class Result(Reply):
    id: str
    tool: str | None
    kind: str
    lot: str | None
    wafer: str | None
    site: Point | None
    die: Die | None
    origin: Point | None
    model: ModelId
    measured_at: datetime
    scored_at: datetime
    verdict: Verdict
    reason: str | None
    cause: str | None
    findings: dict[str, Any]
    measures: dict[str, Measure] = Field(description="Each is [value, low limit, high limit, is a count]")
    misfit: float | None
    doubt: float | None

    @classmethod
    def of(cls, outcome: Outcome, context: Context, tool: str | None, bundle: Bundle, now: datetime) -> Self:
        return cls(
            id=context.id,
            tool=tool,
            kind=bundle.manifest.kind,
            lot=context.lot,
            wafer=context.wafer,
            site=context.site,
            die=context.die,
            origin=context.origin,
            model=ModelId.of(bundle),
            measured_at=context.measured_at or now,
            scored_at=now,
            verdict=outcome.verdict,
            reason=outcome.reason,
            cause=outcome.cause,
            findings=dict(outcome.findings),
            measures=dict(outcome.measures),
            misfit=outcome.misfit,
            doubt=outcome.doubt,
        )

    def outcome(self, evidence: dict[str, Any]) -> Outcome:
        return Outcome(
            self.verdict,
            self.reason,
            self.cause,
            self.findings,
            self.measures,
            self.misfit,
            self.doubt,
            evidence,
        )


class Order(Reply):
    """A command for a steered tool; the kind's own keys stand beside these."""

    id: str
    step: int = Field(description="The part that must answer it. A tool ignores any other step")
    stop: bool = False


class Progress(Reply):
    """Where an unfinished measurement stands."""

    id: str
    stored: int = Field(description="Parts below this number are on disk and need not be sent again")
    progress: float | None = None
    findings: dict[str, Any] = {}


class Status(Reply):
    """Retained: whether an agent serves the tool."""

    online: bool
    agent: str
    model: ModelId | None = None
    provider: str | None = None
