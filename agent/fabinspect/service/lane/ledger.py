"""What a lane has done since its last commit, laid over the journal."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import pydantic_core

from fabinspect.protocol.codec import to_msgpack
from fabinspect.protocol.replies import Result
from fabinspect.protocol.topics import Topic
from fabinspect.quality.alarms import Concern
from fabinspect.service.supervision import Supervisor
from fabinspect.store import outbox, parts, results, scans
from fabinspect.store.database import Database
from fabinspect.store.journal import Journal, Write
from fabinspect.store.parts import Part


class Finished(NamedTuple):
    result: Result
    body: bytes
    evidence: bytes
    input_size: int


class Ledger:
    def __init__(self, tool: str, journal: Journal, supervisor: Supervisor) -> None:
        self._tool, self._journal, self._supervisor = tool, journal, supervisor
        self.clear()

    def clear(self) -> None:
        self.parts: dict[tuple[str, int], Part] = {}
        self.begun: dict[str, str] = {}  # the bundle of each new scan
        self.finished: dict[str, Finished] = {}
        self.concerns: list[Concern] = []
        self.writes: list[Write] = []
        self.replies: list[tuple[Topic, bytes]] = []  # not stored: the tool asks again if one is lost

    def __bool__(self) -> bool:
        return bool(self.parts or self.finished or self.concerns or self.writes)

    def part(self, measurement: str, number: int) -> Part | None:
        return self.parts.get((measurement, number)) or parts.get(
            self._journal.reader, self._journal.state_dir, self._tool, measurement, number
        )

    def result(self, measurement: str) -> bytes | None:
        if measurement in self.finished:
            return self.finished[measurement].body
        return results.body(self._journal.reader, self._tool, measurement)

    def finish(self, result: Result, evidence: Mapping[str, Any], input_size: int) -> None:
        body = pydantic_core.to_json(result)
        self.finished[result.id] = Finished(result, body, to_msgpack(dict(evidence)), input_size)

    def write_files(self) -> None:
        parts.write_files(self._journal.state_dir, self.parts.values())

    def write(self, db: Database) -> None:
        """Results, their alarms and their outbox entries, in the caller's one transaction."""
        parts.add(db, self.parts.values())
        for measurement in [measurement for measurement in self.begun if measurement not in self.finished]:
            scans.begin(db, self._tool, measurement, self.begun[measurement])
        for concern in self.concerns:
            self._supervisor.on_concern(db, concern)
        for result, body, evidence, input_size in self.finished.values():
            if result.id not in self.begun:
                scans.end(db, self._tool, result.id)
            key = results.add(db, result, body)
            results.keep_raw(db, key, result.verdict, input_size, evidence)
            outbox.post(db, self._tool, Topic.RESULT, body)
            self._supervisor.on_result(db, key, result)
        for write in self.writes:
            write(db)
