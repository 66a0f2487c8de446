"""Files that wait until they count as whole.

A text file cut at a row's end still parses, so only stillness and the lack of a writer can tell.
"""

import heapq
import logging
import math
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from fabinspect.client.watch.folder import Folder
from fabinspect.client.watch.writers import has_writer

RETRY_S = 0.1  # however short the settling time, since asking after a writer may be slow
EMPTY_S = 1  # likewise, since a new file shows just before its writer does
LONGEST_PAUSE_S = 120  # a longer one is more likely a person's edit than the tool's habit

log = logging.getLogger(__name__)


class Settling:
    def __init__(self, folder: Folder, settle_s: float) -> None:
        self._folder, self._settle_s = folder, settle_s
        self._still_since: dict[str, float] = {}  # on our own clock, since a share's may be far off
        self._turns: list[tuple[float, int, str]] = []  # a heap, in which outdated turns stay until they rise
        self.open: set[str] = set()  # those that were found with a writer

    def __contains__(self, path: str) -> bool:
        return path in self._still_since

    def begin(self, paths: Iterable[str]) -> None:
        """Those that begin together have their turns oldest first."""
        now = time.monotonic()
        for path in paths:
            is_empty = not self._folder.files[path].size
            self._wait(path, now + is_empty * max(0, EMPTY_S - self._settle_s))

    def end(self, path: str) -> None:
        self._still_since.pop(path, None)
        self.open.discard(path)

    def first(self) -> tuple[str, float]:
        """Whose turn is next, and in how many seconds: in infinitely many, if none waits."""
        while self._turns:
            since, _, path = self._turns[0]
            if self._still_since.get(path) == since:
                return path, since + self._settle_s - time.monotonic()
            heapq.heappop(self._turns)
        return "", math.inf

    def are_whole(self, paths: Sequence[str]) -> bool:
        """For a file whose turn has come, followed by its companions. If not, it gets a later turn."""
        latest = max(self._still_since.get(path, -math.inf) for path in paths)
        if latest > self._still_since[paths[0]]:
            self._wait(paths[0], latest)
            return False
        if busy := next((path for path in paths if has_writer(Path(path))), None):
            if paths[0] not in self.open and self._settle_s:
                log.info("waiting for %s, which is still open for writing", busy)
            self.open.add(paths[0])
            self.postpone(paths[0])
        return not busy

    def postpone(self, path: str) -> None:
        self._wait(path, time.monotonic() + max(0, RETRY_S - self._settle_s))

    def outlast(self, pause_s: float) -> None:
        """The tool has paused that long in mid-file, and will again."""
        if pause_s <= LONGEST_PAUSE_S and (settle_s := math.ceil(2 * pause_s)) > self._settle_s:
            self._settle_s = settle_s
            log.warning("files now settle for %d s; to keep that, give --settle %d", settle_s, settle_s)

    def _wait(self, path: str, since: float) -> None:
        self._still_since[path] = since
        heapq.heappush(self._turns, (since, self._folder.files[path].modified_ns, path))
