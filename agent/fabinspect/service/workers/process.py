"""The far side of a worker: it runs one inspection at a time, as told over a pipe."""

import contextlib
import os
import signal
import sys
import threading
import traceback
from functools import lru_cache
from multiprocessing import parent_process
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

from fabinspect.bundle.folder import Device
from fabinspect.errors import InputError
from fabinspect.inspection import Dialogue
from fabinspect.offline import Model
from fabinspect.parallel import workers

NICENESS = 10
FIRST_TO_GO = "1000"  # the kernel's score for what to kill when memory runs out


class Begin(NamedTuple):
    """Starts an inspection, and is answered with the model's provider."""

    bundle: Path


class Failure(NamedTuple):
    reason: str
    trace: str | None = None


def serve(pipe: Connection, device: Device, memory_gb: float) -> None:
    _confine(memory_gb)
    threading.Thread(target=_die_with_the_agent, daemon=True).start()
    load = lru_cache(maxsize=4)(lambda folder: Model(folder, device))
    dialogue: Dialogue[Any]
    with workers(), contextlib.suppress(EOFError, ConnectionError):
        while True:
            request = pipe.recv()
            answer: object
            try:
                if isinstance(request, Begin):
                    model = load(request.bundle)
                    dialogue, answer = Dialogue(model.inspector.inspect()), model.bundle.provider
                else:
                    answer = dialogue.tell(request)
            except InputError as error:
                answer = Failure(str(error))
            except MemoryError:
                answer = Failure(f"the job needs more than workers.memory_gb = {memory_gb:g}")
            except Exception as error:  # noqa: BLE001 - it costs this job alone
                answer = Failure(f"the inspection failed: {error!r}", traceback.format_exc())
            pipe.send(answer)


def kill_with_children(pid: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        if sys.platform == "win32":
            os.kill(pid, signal.SIGTERM)
        else:
            os.killpg(pid, signal.SIGKILL)


def _confine(memory_gb: float) -> None:
    if sys.platform != "win32":
        os.setsid()  # joblib's processes join this group, and end with it
        os.nice(NICENESS)
    if sys.platform == "linux":
        import resource

        limit = int(memory_gb * 1e9)
        resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
        with contextlib.suppress(OSError):
            Path("/proc/self/oom_score_adj").write_text(FIRST_TO_GO)


def _die_with_the_agent() -> None:
    if agent := parent_process():
        agent.join()
        kill_with_children(os.getpid())
