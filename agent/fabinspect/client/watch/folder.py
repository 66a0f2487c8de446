"""The files in a folder and its subfolders, as of our last look. Paths are text, which is far quicker."""

import logging
import os
import stat
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from fabinspect.client.watch.names import TEMPORARY

log = logging.getLogger(__name__)


class Version(NamedTuple):
    """Changes whenever the content may have."""

    size: int
    modified_ns: int
    changed_ns: int
    inode: int


class Folder:
    def __init__(self, root: Path, ignored: Collection[Path] = ()) -> None:
        self.root = str(root.resolve())
        self.files: dict[str, Version] = {}
        self._ignored = {str(path.resolve()) for path in ignored}
        self._unlistable: set[str] = set()

    def look(self, path: str) -> Version | None:
        """None if there is no such file."""
        if version := _version(_status(path)):
            self.files[path] = version
        else:
            self.files.pop(path, None)
        return version

    def is_unchanged(self, path: str) -> bool:
        return _version(_status(path)) == self.files[path]

    def sweep(self) -> list[str]:
        """The paths that differ from our last look at them. It may run in a thread beside the others."""
        unseen = self.files.copy()
        unlistable: dict[str, str | None] = {}
        walk = self._walk(self.root, unlistable)
        changed = [path for path, version in walk if unseen.pop(path, None) != version]
        for folder in unlistable.keys() - self._unlistable:
            log.warning("cannot list %s (%s); trying again", folder, unlistable[folder])
        self._unlistable = set(unlistable)
        return [*changed, *unseen]

    def covers(self, path: str) -> bool:
        """Whether a sweep would look there."""
        if path == self.root:
            return True
        parent, name = os.path.split(path)
        return bool(name) and not self._skips(path, name) and self.covers(parent)

    def _skips(self, path: str, name: str) -> bool:
        return path not in self.files and (bool(TEMPORARY.search(name)) or path in self._ignored)

    def _walk(self, folder: str, unlistable: dict[str, str | None]) -> Iterator[tuple[str, Version]]:
        try:
            entries = list(os.scandir(folder))
        except OSError as error:
            unlistable[folder] = error.strerror
            return
        for entry in entries:
            if self._skips(entry.path, entry.name):
                continue
            status = _status(entry.path)  # on Windows the entry's own figures lag behind a writer
            if version := _version(status):
                yield entry.path, version
            elif status and entry.is_dir(follow_symlinks=False):
                yield from self._walk(entry.path, unlistable)


def _status(path: str) -> os.stat_result | None:
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return None
    return None if getattr(status, "st_file_attributes", 0) & stat.FILE_ATTRIBUTE_HIDDEN else status


def _version(status: os.stat_result | None) -> Version | None:
    if not (status and stat.S_ISREG(status.st_mode)):
        return None
    return Version(status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
