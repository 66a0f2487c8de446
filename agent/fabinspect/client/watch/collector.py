"""Copying each whole file into the spool, so that the tool may overwrite it while the agent is away."""

import contextlib
import hashlib
import json
import logging
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Unpack

from fabinspect.client.spool import Draft, Entry, Spool, SpoolFullError
from fabinspect.client.upload import stamp
from fabinspect.client.watch import taken
from fabinspect.client.watch.folder import Folder
from fabinspect.client.watch.names import Pattern
from fabinspect.client.watch.taken import Taken
from fabinspect.errors import InputError
from fabinspect.inspection import Playback
from fabinspect.protocol.envelope import Details, printable

CHUNK_BYTES = 2**20
NAME_IN_ID = 200  # characters; an id has room for 256
NOTE_FILE = ".note"  # no watched file has a hidden name

log = logging.getLogger(__name__)


class UnreadableError(Exception):
    """The fault of the tool's file, not of the spool's disk."""


class Collector:
    def __init__(
        self,
        folder: Folder,
        spool: Spool,
        details: Details,
        *,
        pattern: Pattern | None = None,
        only: Sequence[str] = (),
        companions: Sequence[str] = (),
    ) -> None:
        """`companions` are the suffixes of files that belong to the one whose suffix they replace."""
        self._folder, self._spool, self._details = folder, spool, details
        self._pattern, self._only, self._companions = pattern, only, tuple(companions)
        self._is_stuck = False
        with spool.transaction() as db:
            db.executescript(taken.SCHEMA)

    def collect(self, should_stop: Callable[[], bool] = lambda: False) -> None:
        """Take what was new at the folder's last look and is whole, oldest first."""
        new = [(s.version.modified_ns, path) for path, s in self._folder.files.items() if not s.is_handled]
        try:
            for _, path in sorted(new):
                if should_stop():
                    return
                self._folder.files[path].is_handled = not self._is_wanted(path) or self._take(path)
        except (SpoolFullError, OSError) as error:
            if not self._is_stuck:
                log.warning("%s; new files stay in %s meanwhile", error, self._folder.root)
            self._is_stuck = True
        else:
            self._is_stuck = False

    def _is_wanted(self, path: Path) -> bool:
        lower = Path(str(path).lower())
        fits = not self._only or any(lower.match(glob.lower()) for glob in self._only)
        return fits and not path.name.endswith(self._companions)

    def _take(self, path: Path) -> bool:
        """False if the file needs another look."""
        folder, version = self._folder, self._folder.files[path].version
        with self._spool.transaction() as db:
            before = taken.at(db, path)
        if before and before.version == version:
            return True
        files = [path, *(file for file in map(path.with_suffix, self._companions) if file in folder.files)]
        if not all(map(folder.is_whole, files)):
            return False
        with self._spool.drafting() as draft:
            digest, fault = self._copy(files, draft)
            if not all(map(folder.is_unchanged, files)):  # also if it was the share that failed the read
                return False
            if fault and before and before.version.modified_ns == version.modified_ns:
                return True  # it has had its result, and only its permissions have changed
            file = Taken(version, digest)
            with self._spool.transaction() as db:
                if (digest and before and before.digest == digest) or taken.has(db, file):
                    taken.note(db, path, file)
                    return True
            draft.write(NOTE_FILE, [json.dumps({"path": str(path), "fault": fault}).encode()])
            self._spool.keep(draft, self._describe(path, file), partial(taken.note, path=path, file=file))
        if before and before.digest:
            log.warning("%s changed, so it is measured again; if it was not finished, raise --settle", path)
        return True

    def _copy(self, files: list[Path], draft: Draft) -> tuple[bytes, str | None]:
        """The hash of the content, or why there is none."""
        size = sum(self._folder.files[file].version.size for file in files) + CHUNK_BYTES  # with its note
        if size > self._spool.max_bytes:
            return b"", f"{files[0]} is too large for the spool: raise --spool-gb, then touch it"
        self._spool.check_room(size)
        digest = hashlib.sha256()
        try:
            for file in files:
                draft.write(file.name, _chunks(file, digest.update))
        except UnreadableError as error:
            return b"", str(error)
        return digest.digest(), None

    def _describe(self, path: Path, file: Taken) -> Details:
        # The id follows from the file, so the agent knows a repeat even if the spool is lost.
        mark = hashlib.sha256(json.dumps([str(path), file.version, file.digest.hex()]).encode())
        name = printable(path.relative_to(self._folder.root).as_posix())[-NAME_IN_ID:]
        details = self._details | Details(id=f"{name}@{mark.hexdigest()[:12]}")
        with contextlib.suppress(InputError, ValueError, OverflowError, OSError):  # a clock gone wild
            details = _checked(
                details, measured_at=datetime.fromtimestamp(file.version.modified_ns / 1e9, UTC)
            )
        try:
            return _checked(details, **self._pattern.details(path)) if self._pattern else details
        except InputError as error:
            log.warning("%r is sent with no lot or wafer: %s", str(path), error)
            return details


def play_copy(entry: Entry, play: Callable[[Path], Playback]) -> Playback:
    """Play a file from the spool. An error names the file where the tool wrote it."""
    try:
        note = json.loads((entry.folder / NOTE_FILE).read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"the spool has lost its copy of the file: {error}") from None
    if note["fault"]:
        raise InputError(note["fault"])
    original = Path(note["path"])
    try:
        yield from play(entry.folder / original.name)
    except InputError as error:
        raise InputError(str(error).replace(str(entry.folder), str(original.parent))) from None
    except Exception as error:  # a reader's bug must not hold up every file behind this one
        log.exception("reading %s failed", original)
        raise InputError(f"reading {original} failed: {error!r}") from None


def _checked(details: Details, **more: Unpack[Details]) -> Details:
    stamp(details | more)
    return details | more


def _chunks(path: Path, tap: Callable[[bytes], object]) -> Iterator[bytes]:
    try:
        with path.open("rb") as file:
            while chunk := file.read(CHUNK_BYTES):
                tap(chunk)
                yield chunk
    except OSError as error:
        raise UnreadableError(f"{path}: {error.strerror}") from None
