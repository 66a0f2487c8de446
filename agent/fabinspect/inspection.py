"""An inspection: a dialogue with one sample that asks for readings and ends in a verdict.

It is a generator that does no I/O and reads no clock, so the same readings always give the same
steps. That is what lets the service resume a scan after a crash, and makes an offline score the
online score. Whoever drives it owns the clock and the order.
"""

import logging
import math
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from enum import Enum, StrEnum, auto
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from fabinspect.errors import InputError
from fabinspect.strict import Strict


class Verdict(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    REVIEW = "review"
    INVALID = "invalid"
    INCOMPLETE = "incomplete"


class Reading(Strict):
    """What a tool sends at one time. Each kind subclasses it with its own fields."""

    @property
    def asks_for_commands(self) -> bool:
        """A first reading with no data opens a scan that the inspection steers."""
        return not self.model_fields_set


class Signal(Enum):
    """What an inspection is sent in place of a reading."""

    GO_ON = auto()  # answers a busy step
    END = auto()  # the tool has sent all that it meant to
    STOP = auto()  # the tool went silent or the time ran out: give the verdict so far


Command = Mapping[str, Any]
"""Where a steered tool goes next, as plain JSON values."""


@dataclass(frozen=True, slots=True)
class Step:
    """A pause in an inspection. It waits for the next reading or, if `busy`, for leave to go on."""

    busy: bool = False
    command: Command | None = None
    progress: float | None = None  # 0 to 1, where known
    findings: Mapping[str, Any] = field(default_factory=dict)  # small, for live views
    failure: str | None = None  # why the sample is already sure to fail; alarms at once
    cause: str = "defects"  # of that failure, as its outcome will name it


class Measure(NamedTuple):
    """A number to roll up and chart, with the limits that it is judged by."""

    value: float
    low: float | None = None
    high: float | None = None
    is_count: bool = False


@dataclass(frozen=True, slots=True)
class Outcome:
    verdict: Verdict
    reason: str | None = None  # plain words, for every verdict but a pass
    cause: str | None = None  # a fixed word such as "thickness", by which alarms are grouped
    findings: Mapping[str, Any] = field(default_factory=dict)  # plain, finite JSON values
    measures: Mapping[str, Measure] = field(default_factory=dict)  # a handful at most
    misfit: float | None = None  # how badly the model explains the reading; above 1 it cannot vouch
    doubt: float | None = None  # 0 when the verdict is sure, 1 when it could go either way
    evidence: Mapping[str, Any] = field(default_factory=dict)  # arrays and JSON values for pictures

    @classmethod
    def invalid(cls, reason: object) -> "Outcome":
        return cls(Verdict.INVALID, str(reason), cause="input")

    @classmethod
    def fault(cls, error: Exception) -> "Outcome":
        """A fault in a kind's own code costs one measurement, and not the run."""
        logging.getLogger(__name__).error("an inspection failed", exc_info=error)
        return cls(Verdict.INVALID, f"the inspection failed: {error!r}", cause="fault")

    @classmethod
    def incomplete(cls, reason: str, cause: str = "incomplete") -> "Outcome":
        return cls(Verdict.INCOMPLETE, reason, cause)

    def vetted(self) -> "Outcome":
        """NaN breaks no limit, so it would pass, and JSON has no way to write it or infinity."""
        measures = {name: measure for name, measure in self.measures.items() if math.isfinite(measure.value)}
        has_misfit = math.isfinite(self.misfit or 0)
        unusable = [name for name in self.measures if name not in measures] + ["misfit"] * (not has_misfit)
        if not unusable:
            return self
        if self.verdict is Verdict.PASS:
            return self.invalid(f"the reading gives no finite {unusable[0]}")
        return replace(self, measures=measures, misfit=self.misfit if has_misfit else None)


R = TypeVar("R", bound=Reading)

Inspection = Generator[Step, R | Signal, Outcome]
"""Its first step asks for a reading. After END or STOP it returns, after busy steps at most."""

Playback = Generator[Reading, Command | None, None]
"""The tool's half of the dialogue: it yields readings and is sent the command that each one earned."""


class Inspector(Protocol):
    """A warm model. Its inspections share no state, so several may be open at once."""

    def inspect(self) -> Inspection[Any]: ...


class Dialogue(Generic[R]):
    """One running inspection, moved on a message at a time."""

    def __init__(self, inspection: Inspection[R]) -> None:
        self._inspection = inspection
        self.state: Step | Outcome = next(inspection)

    def tell(self, message: R | Signal) -> Step | Outcome:
        try:
            self.state = self._inspection.send(message)
        except StopIteration as stop:
            self.state = stop.value.vetted()
        except InputError as error:
            self.state = Outcome.invalid(error)
        return self.state

    def close(self) -> None:
        self._inspection.close()


def drive(
    inspector: Inspector,
    playback: Playback,
    *,
    time_is_up: Callable[[], bool] = lambda: False,
    on_step: Callable[[Step], None] = lambda step: None,
) -> Outcome:
    """Hold the whole dialogue between an inspector and a tool in memory."""
    with closing(Dialogue(inspector.inspect())) as dialogue, closing(playback):
        while isinstance(step := dialogue.state, Step):
            on_step(step)
            if step.busy:
                dialogue.tell(Signal.STOP if time_is_up() else Signal.GO_ON)
                continue
            try:
                reading = playback.send(step.command)
            except StopIteration:
                dialogue.tell(Signal.END)
            except InputError as error:
                return Outcome.invalid(error)
            else:
                dialogue.tell(reading)
        return step


def replay(readings: Iterable[Reading]) -> Playback:
    """Play readings already taken. No arm can move, so a steered scan comes as one that the tool led."""
    for reading in readings:
        if not reading.asks_for_commands:
            yield reading
