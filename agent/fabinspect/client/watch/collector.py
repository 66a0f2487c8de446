"""Taking each whole file into the spool, once, and withdrawing the result of one that proves unfinished."""

import logging
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from fabinspect.client.parcel import Packing
from fabinspect.client.spool import Spool, SpoolFullError
from fabinspect.client.watch import taken
from fabinspect.client.watch.copies import UnreadableError, pack_copy, pack_fault
from fabinspect.client.watch.describing import Describer
from fabinspect.client.watch.folder import Folder, Version
from fabinspect.client.watch.names import Selection
from fabinspect.client.watch.settling import Settling
from fabinspect.client.watch.taken import Taken

STUCK_RETRY_S = 0.25

log = logging.getLogger(__name__)


class Collector:
    def __init__(
        self, folder: Folder, spool: Spool, settle_s: float, selection: Selection, describer: Describer
    ) -> None:
        self.folder, self._spool, self._selection, self._describer = folder, spool, selection, describer
        self._settling = Settling(folder, settle_s)
        self._withdrawals: dict[str, tuple[Version, str]] = {}  # what was sent, and why it does not count
        self._is_stuck = False
        with spool.transaction() as db:
            db.executescript(taken.SCHEMA)

    def notice(self, paths: Iterable[str]) -> None:
        """Look at what may have changed."""
        waiting: dict[str, Version] = {}
        gone: dict[str, Version] = {}
        for path in dict.fromkeys(paths):
            before, now = self.folder.files.get(path), self.folder.look(path)
            if before and not now and path in self._settling:
                gone[path] = before
                self._settling.end(path)
            elif now and now != before:
                sent = self._sent(path)
                name, piece = (path, sent) if sent else self._sent_before_renaming(now)
                if piece and piece.was_a_piece_of(Path(path), now):
                    self._learn_of_growth(name, piece.version, now)
                if not (sent and sent.version == now):
                    waiting[path] = now
            elif now and path in self._settling.open:  # its writer may just have closed it
                waiting[path] = now
        self._settling.begin(waiting)
        renamed = {(version.inode, version.modified_ns) for version in waiting.values()}
        self._miss({path: v for path, v in gone.items() if (v.inode, v.modified_ns) not in renamed})

    def collect(self) -> float:
        """Take the next file, if its turn has come. Returns the seconds until there is more to do."""
        path, left_s = self._settling.first()
        try:
            self._withdraw()
            if left_s > 0:
                return left_s
            self._take(path)
        except (SpoolFullError, OSError) as error:
            if not self._is_stuck:
                log.warning("%s; new files stay in %s meanwhile", error, self.folder.root)
            self._is_stuck = True
            return STUCK_RETRY_S
        self._is_stuck = False
        return 0

    def _sent(self, path: str) -> Taken | None:
        with self._spool.transaction() as db:
            return taken.at(db, path)

    def _sent_before_renaming(self, now: Version) -> tuple[str, Taken | None]:
        """Inodes are used again, so only content can confirm it, and an empty file has none."""
        with self._spool.transaction() as db:
            path, sent = taken.last_with_inode(db, now.inode)
        return path, sent if sent and sent.version.size else None

    def _learn_of_growth(self, path: str, piece: Version, now: Version) -> None:
        pause_s = max(0, now.modified_ns - piece.modified_ns) / 1e9
        self._withdrawals[path] = piece, f"had only {piece.size:,} bytes, and grew {pause_s:.1f} s later"
        self._settling.outlast(pause_s)

    def _miss(self, gone: dict[str, Version]) -> None:
        """Files that went while they waited."""
        missed = []
        for path, last in gone.items():
            if (sent := self._sent(path)) and sent.digest and sent.version.size != last.size:
                self._withdrawals.setdefault(path, (sent.version, "then changed, and went before it settled"))
            elif self._selection.wants(path):
                missed.append(path)
        if missed:
            log.warning("files that went before they could be taken: %d, such as %s", len(missed), missed[0])

    def _withdraw(self) -> None:
        for path, (version, why) in list(self._withdrawals.items()):
            with self._spool.packing() as packing:
                pack_fault(packing, f"the earlier result for {path} does not count, since the file {why}")
                self._keep(packing, path, Taken(version))
            del self._withdrawals[path]

    def _take(self, path: str) -> None:
        if not self._selection.wants(path):
            return self._settling.end(path)
        paths = [path, *(other for other in self._selection.beside(path) if other in self.folder.files)]
        if not self._settling.are_whole(paths):
            return None
        with self._spool.packing() as packing:
            file = self._copy(paths, packing)
            # A file that has changed unnoticed has its turn again. So does one whose share failed the read.
            if not all(map(self.folder.is_unchanged, paths)):
                return self._settling.postpone(path)
            if not self._is_known(path, file):
                self._keep(packing, path, file)
        return self._settling.end(path)

    def _copy(self, paths: list[str], packing: Packing) -> Taken:
        version, files = self.folder.files[paths[0]], [Path(path) for path in paths]
        size = sum(self.folder.files[path].size for path in paths)
        try:
            if size > self._spool.max_bytes:
                raise UnreadableError(
                    f"{paths[0]} is too large for the spool: raise --spool-gb, then touch it"
                )
            self._spool.check_room(size)
            digest = pack_copy(packing, files)
        except UnreadableError as error:
            pack_fault(packing, str(error))
            return Taken(version)
        return Taken(version, digest, taken.head_of(packing.folder / files[0].name, version.size))

    def _is_known(self, path: str, file: Taken) -> bool:
        """Whether it has had its result, and has only been touched, renamed or locked since."""
        with self._spool.transaction() as db:
            sent = taken.at(db, path)
            if not file.digest:
                return bool(sent and sent.version.modified_ns == file.version.modified_ns)
            if (sent and sent.digest == file.digest) or taken.has(db, file):
                taken.note(db, path, file)
                return True
        if sent and sent.digest:
            log.warning("%s changed, so it is measured again; if it was not finished, raise --settle", path)
        return False

    def _keep(self, packing: Packing, path: str, file: Taken) -> None:
        details = self._describer.details(path, file)
        self._spool.keep(packing, details, partial(taken.note, path=path, file=file))
