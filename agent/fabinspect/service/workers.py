"""Inspections in worker processes, where a crash or a hunger for memory costs one job."""

import logging
import multiprocessing
import queue
import time
from collections.abc import Generator
from pathlib import Path
from typing import Any

from fabinspect.bundle.folder import Device
from fabinspect.errors import InputError
from fabinspect.inspection import Inspection, Outcome, Signal, Step
from fabinspect.service.config import Workers
from fabinspect.service.worker_process import Begin, Failure, kill_with_children, serve

POLL_S = 0.05  # how long the lane is kept from its messages while a worker is busy
STOP_GRACE_S = 30  # how long a worker that was told to stop may take before it is killed

log = logging.getLogger(__name__)


class WorkerLostError(Exception):
    """The worker can no longer be used."""


class Worker:
    def __init__(self, limits: Workers, device: Device) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        # Not a daemon, since joblib inside one drops to a single core.
        self.process = context.Process(target=serve, args=(far_end, device, limits.memory_gb))
        self.process.start()
        far_end.close()

    def ask(self, request: object) -> None:
        try:
            self._pipe.send(request)
        except OSError:
            raise self._lost() from None

    def answer(self, wait_s: float | None) -> Any:
        """None if it is not ready in time."""
        try:
            answer = self._pipe.recv() if self._pipe.poll(wait_s) else None
        except (EOFError, OSError):
            raise self._lost() from None
        if isinstance(answer, Failure):
            if answer.trace:
                log.error("an inspection failed in its worker: %s", answer.trace)
            raise WorkerLostError(answer.reason)
        return answer

    def kill(self) -> None:
        self.process.kill()
        kill_with_children(self.process.pid or 0)
        self.process.join()
        self._pipe.close()

    def _lost(self) -> WorkerLostError:
        self.process.join(1)
        return WorkerLostError(
            f"the worker process died with code {self.process.exitcode}; it may have run out of memory"
        )


class WorkerPool:
    def __init__(self, limits: Workers, device: Device) -> None:
        self._limits, self._device = limits, device
        self._workers: set[Worker] = set()
        self._seats: queue.LifoQueue[Worker | None] = queue.LifoQueue()  # the warmest first
        for _ in range(limits.count):
            self._seats.put(None)

    def take(self, wait_s: float | None) -> Worker | None:
        try:
            worker = self._seats.get(timeout=wait_s)
        except queue.Empty:
            return None
        if worker is not None and worker.process.is_alive():
            return worker
        if worker is not None:
            self._retire(worker)
        worker = Worker(self._limits, self._device)
        self._workers.add(worker)
        return worker

    def give_back(self, worker: Worker, *, sound: bool) -> None:
        if not sound:
            self._retire(worker)
        self._seats.put(worker if sound else None)

    def warm(self, bundle: Path) -> str:
        """Load a bundle in a worker, and return its provider."""
        worker, provider = self.take(None), None
        assert worker is not None
        try:
            worker.ask(Begin(bundle))
            provider = worker.answer(None)
        except WorkerLostError as error:
            raise InputError(str(error)) from None
        finally:
            self.give_back(worker, sound=provider is not None)
        return str(provider)

    def close(self) -> None:
        for worker in list(self._workers):
            self._retire(worker)

    def _retire(self, worker: Worker) -> None:
        self._workers.discard(worker)
        worker.kill()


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
