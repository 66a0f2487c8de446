"""Worker processes: started when needed, kept warm, and killed when unsound."""

import logging
import multiprocessing
import queue
from pathlib import Path
from typing import Any

from fabinspect.bundle.folder import Device
from fabinspect.errors import InputError
from fabinspect.service.config import Workers
from fabinspect.service.workers.process import Begin, Failure, kill_with_children, serve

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
