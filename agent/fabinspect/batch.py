"""Scoring many files in order, on several cores once that would save time."""

import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from fabinspect.bundle.folder import Device
from fabinspect.errors import InputError
from fabinspect.inspection import Outcome, Step
from fabinspect.offline import Model

WORTH_WORKERS_S = 4  # of work left; a worker takes about a second to start
OWN_FILES = ("/dev/fd/", "/dev/stdin", "/proc/self/")  # as from a shell's <(...): a worker has others there


class Task(NamedTuple):
    file: Path
    options: Mapping[str, str]
    max_seconds: float | None = None


class Timed(NamedTuple):
    outcome: Outcome
    seconds: float


def inspect_each(
    model: Model,
    tasks: Sequence[Task],
    jobs: int | None = None,
    on_step: Callable[[Step], None] = lambda step: None,
) -> Iterator[Timed]:
    """An isolated kind spreads each inspection over the cores itself, so its files take turns."""
    is_piped = any(str(task.file).startswith(OWN_FILES) for task in tasks)
    can_spread = not (model.kind.isolated or is_piped) and (jobs or os.cpu_count()) != 1
    spent_s = 0.0
    for done, task in enumerate(tasks):
        left = len(tasks) - done
        if can_spread and left > 1 and spent_s * left > WORTH_WORKERS_S * done:
            yield from _on_workers(model, tasks[done:], jobs)
            return
        yield (timed := _inspect(model, task, on_step))
        spent_s += timed.seconds


def _inspect(model: Model, task: Task, on_step: Callable[[Step], None] = lambda step: None) -> Timed:
    started = time.perf_counter()
    try:
        outcome = model.inspect(task.file, task.options, max_seconds=task.max_seconds, on_step=on_step)
    except InputError:
        raise
    except Exception as error:  # noqa: BLE001 - the other files still get their results
        outcome = Outcome.fault(error)
    return Timed(outcome, time.perf_counter() - started)


def _on_workers(model: Model, tasks: Sequence[Task], jobs: int | None) -> Iterator[Timed]:
    """Never a cluster's, which may not see the files."""
    from joblib import Parallel, cpu_count, delayed  # slow to import

    bundle = model.bundle
    source = bundle.folder, bundle.device, bundle.sha256
    count = min(jobs or cpu_count(), cpu_count(), len(tasks))
    yield from Parallel(count, "loky", return_as="generator")(delayed(_afar)(source, task) for task in tasks)


def _afar(source: tuple[Path, Device, str], task: Task) -> Timed:
    return _inspect(_model(*source), task)


@lru_cache(maxsize=1)
def _model(folder: Path, device: Device, sha256: str) -> Model:
    model = Model(folder, device)
    if model.bundle.sha256 != sha256:
        raise InputError(f"the bundle {folder} was replaced while it was in use: run the command again")
    return model
