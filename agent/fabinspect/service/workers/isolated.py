"""An inspector whose inspections run in a worker."""

import time
from collections.abc import Generator
from pathlib import Path
from typing import Any

from fabinspect.inspection import Inspection, Outcome, Signal, Step
from fabinspect.service.workers.pool import Worker, WorkerLostError, WorkerPool
from fabinspect.service.workers.process import Begin

POLL_S = 0.05  # how long the lane is kept from its messages while a worker is busy
STOP_GRACE_S = 30  # how long a worker that was told to stop may take before it is killed


class IsolatedInspector:
    """Relays an inspection in a worker, with busy steps of its own so that its driver is never stuck."""

    def __init__(self, pool: WorkerPool, bundle: Path) -> None:
        self._pool, self._bundle = pool, bundle

    def inspect(self) -> Inspection[Any]:
        message = yield Step()
        while (worker := self._pool.take(POLL_S)) is None:
            if (yield Step(busy=True, progress=0)) is Signal.STOP:
                return Outcome.incomplete("the time ran out while the job waited for a free worker")
        relay, state = Relay(worker), None
        try:
            yield from relay.exchange(Begin(self._bundle))
            while isinstance(state := (yield from relay.exchange(message)), Step):
                message = yield from relay.show(state)
        except WorkerLostError as error:
            return Outcome.incomplete(str(error), cause="worker")
        finally:
            self._pool.give_back(worker, sound=isinstance(state, Outcome))
        assert isinstance(state, Outcome)
        return state


class Relay:
    """Remembers a stop that came while the worker was busy, for the worker's next step."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._waiting = Step(busy=True, progress=0)
        self._kill_at: float | None = None

    def exchange(self, request: object) -> Generator[Step, Any, Any]:
        self._worker.ask(request)
        while (answer := self._worker.answer(POLL_S)) is None:
            yield from self.show(self._waiting)
            if self._kill_at and time.monotonic() > self._kill_at:
                raise WorkerLostError("the time ran out, and the job did not stop when told to")
        return answer

    def show(self, step: Step) -> Generator[Step, Any, Any]:
        if step.busy:
            self._waiting = step
        message = yield step
        if message is Signal.STOP and self._kill_at is None:
            self._kill_at = time.monotonic() + STOP_GRACE_S
        return Signal.STOP if self._kill_at else message
