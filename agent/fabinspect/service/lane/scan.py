"""One unfinished measurement: the parts that have come, and its inspection."""

import math
from dataclasses import replace
from typing import Any

from fabinspect.errors import InputError
from fabinspect.inspection import Dialogue, Outcome, Signal, Step, Verdict
from fabinspect.protocol.codec import Assembler, Message
from fabinspect.protocol.envelope import Envelope
from fabinspect.protocol.replies import Order, Progress
from fabinspect.service.models import WarmModel
from fabinspect.store.rescoring import REFUSED


class Scan:
    def __init__(self, context: Envelope, model: WarmModel, now: float) -> None:
        self.context = context
        self.model = model
        self.heard_at = now
        self.reported_at = -math.inf
        self.sizes: dict[int, int] = {}  # of the parts that have come, by number
        self.stored = 0  # all parts below this have come
        self.fed = 0  # all parts below this have been inspected
        self.steered = False
        self.alarmed = False
        self._assembler = Assembler(model.reading)
        self._dialogue: Dialogue[Any] = Dialogue(model.inspector.inspect())
        self.state = self._dialogue.state
        self._ended = False
        self._stalled: str | None = None
        self._busy_since: float | None = None

    @property
    def is_busy(self) -> bool:
        return isinstance(self.state, Step) and self.state.busy

    @property
    def can_be_fed(self) -> bool:
        return isinstance(self.state, Step) and not self.state.busy and self.fed < self.stored

    def note(self, number: int, size: int, now: float) -> None:
        self.sizes[number] = size
        self.heard_at = now
        while self.stored in self.sizes:
            self.stored += 1

    def feed(self, message: Message) -> None:
        if self.fed == 0:
            self.context = message.envelope
        self.fed += 1
        self._ended = message.is_last
        if message.problem:
            self.refuse(message.problem)
            return
        try:
            reading = self._assembler.add(message)
        except InputError as error:
            self.abandon(Outcome.invalid(error))
        except Exception as error:  # noqa: BLE001 - a kind's validator is as fallible as its inspection
            self.abandon(Outcome.fault(error))
        else:
            if reading is not None:
                self._tell(reading)
            self._end_if_due()

    def go_on(self, now: float, limit_s: float) -> None:
        self._busy_since = self._busy_since or now
        self.heard_at = now
        time_is_up = now - self._busy_since > min(limit_s, self.context.max_seconds or math.inf)
        self._tell(Signal.STOP if time_is_up or self._stalled else Signal.GO_ON)
        self._end_if_due()

    def stall(self, waited_s: float) -> None:
        self._stalled = f"part {self.stored} did not come within {waited_s:g} s"
        self._tell(Signal.STOP)

    def refuse(self, reason: str) -> None:
        """End it for how its messages came, whatever a model would make of their readings."""
        self.abandon(Outcome(Verdict.INVALID, reason, REFUSED))

    def abandon(self, outcome: Outcome) -> None:
        self._dialogue.close()
        self.state = outcome

    def order(self) -> Order | None:
        """What a steered tool should do now. Never a step that it has already answered."""
        if isinstance(self.state, Outcome):
            return Order(id=self.context.id, step=self.fed, stop=True) if self.steered else None
        if self.state.command is None or self.fed < len(self.sizes):
            return None
        return Order(id=self.context.id, step=self.fed, **self.state.command)

    def progress(self) -> Progress:
        assert isinstance(self.state, Step)
        return Progress(
            id=self.context.id, stored=self.stored, progress=self.state.progress, findings=self.state.findings
        )

    def _end_if_due(self) -> None:
        if self._ended and isinstance(self.state, Step) and not self.state.busy:
            self._tell(Signal.END)

    def _tell(self, message: Any) -> None:
        try:
            self.state = self._dialogue.tell(message)
        except Exception as error:  # noqa: BLE001
            self.state = Outcome.fault(error)
        if isinstance(self.state, Step):
            self.steered |= self.state.command is not None
        elif self._stalled:
            # Silence is never a pass, whatever the inspection made of the part that it saw.
            failed = self.state.verdict is Verdict.FAIL
            self.state = replace(
                self.state,
                verdict=Verdict.FAIL if failed else Verdict.INCOMPLETE,
                reason="; ".join(filter(None, [self._stalled, self.state.reason])),
                cause=self.state.cause if failed else "stalled",
            )
