"""Which files in a folder are whole. It polls, since shares send no events, and events come too early."""

import logging
import os
import stat
import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from fabinspect.client.watch.names import TEMPORARY
from fabinspect.client.watch.writers import has_writer

log = logging.getLogger(__name__)


class Version(NamedTuple):
    """Changes whenever the content may have."""

    size: int
    modified_ns: int
    changed_ns: int
    inode: int

    @classmethod
    def of(cls, status: os.stat_result) -> Self:
        return cls(status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)


@dataclass(slots=True)
class Sighting:
    version: Version
    still_since: float  # on our own clock, since a share's may be far off
    is_handled: bool = False
    had_writer: bool = False


class Folder:
    def __init__(self, root: Path, settle_s: float, ignored: Collection[Path] = ()) -> None:
        self.root = root.resolve()
        self.files: dict[Path, Sighting] = {}
        self._settle_s = settle_s
        self._ignored = {str(path.resolve()) for path in ignored}
        self._unlistable: set[str] = set()

    def look(self) -> None:
        known, self.files = self.files, {}
        unlistable: dict[str, str | None] = {}
        for path, version in self._walk(str(self.root), unlistable):
            before = known.get(path)
            unchanged = before and before.version == version
            self.files[path] = before if before and unchanged else Sighting(version, time.monotonic())
        for folder in unlistable.keys() - self._unlistable:
            log.warning("cannot list %s (%s); trying again", folder, unlistable[folder])
        self._unlistable = set(unlistable)

    def is_whole(self, path: Path) -> bool:
        """A text file cut at a row's end still parses, so only stillness and the lack of a writer tell."""
        sighting = self.files[path]
        if time.monotonic() - sighting.still_since < self._settle_s or not self.is_unchanged(path):
            return False
        if not has_writer(path):
            return True
        if not sighting.had_writer:
            log.info("waiting for %s, which is still open for writing", path)
        sighting.had_writer, sighting.still_since = True, time.monotonic()
        return False

    def is_unchanged(self, path: Path) -> bool:
        try:
            return Version.of(path.stat()) == self.files[path].version
        except OSError:
            return False

    def _walk(self, folder: str, unlistable: dict[str, str | None]) -> Iterator[tuple[Path, Version]]:
        try:
            entries = list(os.scandir(folder))
        except OSError as error:
            unlistable[folder] = error.strerror
            return
        for entry in entries:
            if TEMPORARY.search(entry.name) or entry.path in self._ignored:
                continue
            path = Path(entry.path)
            try:
                status = path.stat()  # on Windows the entry's own figures lag behind a writer
            except OSError:
                continue
            if getattr(status, "st_file_attributes", 0) & stat.FILE_ATTRIBUTE_HIDDEN:
                continue
            if stat.S_ISREG(status.st_mode):
                yield path, Version.of(status)
            elif stat.S_ISDIR(status.st_mode) and not entry.is_symlink():
                yield from self._walk(entry.path, unlistable)
