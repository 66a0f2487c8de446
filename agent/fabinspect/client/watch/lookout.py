"""Where in a folder to look: at once where the system gives events, and by sweeps, since shares give none."""

import contextlib
import logging
import os
import queue
import sys
import threading
import time
from typing import Self

from watchdog import events
from watchdog.observers import Observer

from fabinspect.client.watch.folder import Folder

SHORTEST_REST_S, LONGEST_REST_S = 0.5, 10
REST_PER_SWEEP = 10  # a folder so large that a sweep takes long is given a tenth of a core
EVENTS: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    # Only Linux tells when a file is closed, which spares an event for each write.
    events.FileClosedEvent if sys.platform == "linux" else events.FileModifiedEvent,
]

log = logging.getLogger(__name__)


class Lookout(events.FileSystemEventHandler):
    """Use it in `with`."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._news: queue.SimpleQueue[list[str]] = queue.SimpleQueue()
        self._stop = threading.Event()
        self._observer = Observer()

    def __enter__(self) -> Self:
        try:
            self._observer.schedule(self, self._folder.root, recursive=True, event_filter=EVENTS)
            self._observer.start()
        except OSError as error:
            log.warning("%s gives no events (%s), so it is only swept", self._folder.root, error)
        rest_s = self._sweep()  # before any event is heard, so that what was there goes first
        threading.Thread(target=self._keep_sweeping, args=[rest_s], name="sweeper", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._observer.stop()

    def news(self, timeout_s: float) -> list[str]:
        """The paths that may have changed, as soon as there are any."""
        paths: list[str] = []
        with contextlib.suppress(queue.Empty):
            while True:
                paths += self._news.get(timeout=0 if paths else timeout_s)
        return paths

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        named = map(os.fsdecode, (event.src_path, event.dest_path))
        if paths := list(filter(self._folder.covers, named)):
            self._news.put(paths)

    def _keep_sweeping(self, rest_s: float) -> None:
        while not self._stop.wait(rest_s):
            rest_s = self._sweep()

    def _sweep(self) -> float:
        """Returns how long to rest."""
        began = time.monotonic()
        if paths := self._folder.sweep():
            self._news.put(paths)
        return min(max(REST_PER_SWEEP * (time.monotonic() - began), SHORTEST_REST_S), LONGEST_REST_S)
