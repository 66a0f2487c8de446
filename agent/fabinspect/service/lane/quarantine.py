"""Setting aside a message that kills the agent, since the broker sends it first after every restart.

Each lane notes what it is inspecting in a mapped file, which outlasts the process at no cost in
time. What is found there at the next start has a crash counted against it.
"""

import mmap
import threading
from pathlib import Path
from types import TracebackType

from fabinspect.errors import InputError

MAX_CRASHES = 3
DIGEST_BYTES = 32
IDLE = bytes(DIGEST_BYTES)
NOTES_FILE = "inspecting"


class Quarantine:
    def __init__(self, state_dir: Path) -> None:
        self._file = state_dir / NOTES_FILE
        self.crashes: dict[bytes, int] = {}
        # Suspects run one at a time, so that a bystander in another lane is not blamed again.
        self.one_at_a_time = threading.Lock()

    def interrupted(self) -> set[bytes]:
        notes = self._file.read_bytes() if self._file.exists() else b""
        return {notes[at : at + DIGEST_BYTES] for at in range(0, len(notes), DIGEST_BYTES)} - {IDLE}

    def open(self, lanes: int, crashes: dict[bytes, int]) -> list["Note"]:
        self.crashes = crashes
        self._file.write_bytes(IDLE * lanes)
        with self._file.open("r+b") as file:
            notes = memoryview(mmap.mmap(file.fileno(), 0))
        return [Note(self, notes[at : at + DIGEST_BYTES]) for at in range(0, len(notes), DIGEST_BYTES)]


class Note:
    """One lane's note: `with note.over(digest)` around the work that a message causes."""

    def __init__(self, quarantine: Quarantine, slot: memoryview) -> None:
        self._quarantine, self._slot = quarantine, slot
        self._digest, self._crashes = IDLE, 0

    def over(self, digest: bytes) -> "Note":
        self._digest, self._crashes = digest, self._quarantine.crashes.get(digest, 0)
        return self

    def __enter__(self) -> int:
        """Returns the crashes that have been counted against the message."""
        if self._crashes:
            self._quarantine.one_at_a_time.acquire()
        self._slot[:] = self._digest
        return self._crashes

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if error is None or isinstance(error, InputError):  # any other error ends the agent too
            self._slot[:] = IDLE
        if self._crashes:
            self._quarantine.one_at_a_time.release()
