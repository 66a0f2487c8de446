"""What a lane has done since its last commit, laid over the journal."""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Self

import pydantic_core

from fabinspect.inspection import Verdict
from fabinspect.protocol.codec import to_msgpack
from fabinspect.protocol.replies import Result
from fabinspect.protocol.topics import Topic
from fabinspect.quality.alarms import Concern
from fabinspect.service.lane.numbering import Numbering
from fabinspect.service.supervision import Supervisor
from fabinspect.store import numberings, outbox, parts, results, scans
from fabinspect.store.database import Database
from fabinspect.store.journal import DISK_ERRORS, Journal, Write, attempt
from fabinspect.store.parts import Part, Places
from fabinspect.store.rescoring import UNSTORABLE
from fabinspect.store.results import Raw

log = logging.getLogger(__name__)


class Finished(NamedTuple):
    result: Result
    body: bytes
    raw: Raw

    @classmethod
    def of(cls, result: Result, evidence: Mapping[str, Any], input_size: int) -> Self:
        raw = Raw(result.verdict is Verdict.PASS, input_size, to_msgpack(dict(evidence)))
        return cls(result, pydantic_core.to_json(result), raw)

    def voided(self, error: Exception) -> Self:
        reason = f"its result ({self.result.verdict}) could not be stored: {error!r:.300}"
        void: dict[str, Any] = {"verdict": Verdict.INVALID, "reason": reason, "cause": UNSTORABLE}
        void |= {"findings": {}, "measures": {}, "misfit": None, "doubt": None}
        return self.of(self.result.model_copy(update=void), {}, self.raw.input_size)


class Ledger:
    def __init__(self, tool: str, journal: Journal, supervisor: Supervisor) -> None:
        self.tool, self._journal, self._supervisor = tool, journal, supervisor
        self.clear()

    def clear(self) -> None:
        self.parts: dict[tuple[str, int], Part] = {}
        self.begun: dict[str, str] = {}  # the bundle of each new scan
        self.finished: dict[str, Finished] = {}
        self.numbering: Numbering | None = None  # if it has changed
        self.writes: list[Write] = []
        self.replies: list[tuple[Topic, bytes]] = []  # not stored: the tool asks again if one is lost
        self._places: Places = {}

    def __bool__(self) -> bool:
        return bool(self.parts or self.finished or self.numbering or self.writes)

    def part(self, measurement: str, number: int) -> Part | None:
        return self.parts.get((measurement, number)) or parts.get(
            self._journal.reader, self._journal.state_dir, self.tool, measurement, number
        )

    def stored_results(self, measurements: Sequence[str]) -> dict[str, bytes]:
        return results.bodies(self._journal.reader, self.tool, measurements)

    def raise_alarm(self, concern: Concern) -> None:
        self.writes.append(partial(self._supervisor.on_concern, concern=concern))

    def end_alarm(self, cause: str) -> None:
        self.writes.append(partial(self._supervisor.on_recovery, tool=self.tool, cause=cause))

    async def commit(self) -> None:
        """Returns once all is durable. It raises DISK_ERRORS, and may then be tried again."""
        if sum(part.size for part in self.parts.values()) > parts.INLINE_BYTES:  # files precede their rows
            passed = {measurement for measurement, finished in self.finished.items() if finished.raw.passed}
            state_dir = self._journal.state_dir
            self._places = await asyncio.to_thread(parts.write_files, state_dir, self.parts.values(), passed)
        try:
            await self._journal.write(self._write)
        except DISK_ERRORS:
            raise
        except Exception:  # noqa: BLE001 - it comes again there, and is logged
            await self._journal.write(self._write_one_by_one)

    def _write(self, db: Database) -> None:
        """Results, their alarms and their outbox entries, in one transaction."""
        self._write_inputs(db)
        for write in self.writes:
            write(db)
        if self.finished:
            self._write_results(db, list(self.finished.values()))

    def _write_one_by_one(self, db: Database) -> None:
        """The same, where what cannot be stored costs only itself."""
        self._write_inputs(db)
        for write in self.writes:
            if error := attempt(db, write):
                log.error("%s: cannot store %s", self.tool, write, exc_info=error)
        for measurement, finished in self.finished.items():
            if error := attempt(db, partial(self._write_results, batch=[finished])):
                log.error("%s: cannot store the result of %r", self.tool, measurement, exc_info=error)
                self.finished[measurement] = finished.voided(error)
                self.replies.clear()  # the answer to a repeat may hold that result
                self._write_results(db, [self.finished[measurement]])

    def _write_inputs(self, db: Database) -> None:
        parts.add(db, self.parts.values(), self._places)
        for measurement, sha256 in self.begun.items():
            if measurement not in self.finished:
                scans.begin(db, self.tool, measurement, sha256)
        for measurement in self.finished.keys() - self.begun.keys():
            scans.end(db, self.tool, measurement)
        if self.numbering:
            numberings.save(db, self.tool, self.numbering.model_dump_json())

    def _write_results(self, db: Database, batch: list[Finished]) -> None:
        keys = results.add(db, [(finished.result, finished.body) for finished in batch])
        keyed = dict(zip(keys, batch, strict=True))
        results.keep_raw(db, {key: finished.raw for key, finished in keyed.items()})
        outbox.post(db, self.tool, Topic.RESULT, *(finished.body for finished in batch))
        self._supervisor.on_results(db, {key: finished.result for key, finished in keyed.items()})
