"""One tool's messages, turned into results. It runs in a thread, and writes only to its ledger."""

import time
from collections.abc import Callable, Sequence
from datetime import UTC, datetime

import pydantic_core

from fabinspect.inspection import Outcome, Verdict
from fabinspect.protocol import codec
from fabinspect.protocol.codec import Message
from fabinspect.protocol.envelope import Envelope
from fabinspect.protocol.replies import Order, Result
from fabinspect.protocol.topics import Topic
from fabinspect.quality.alarms import Concern
from fabinspect.service.config import Config
from fabinspect.service.lane.intake import Intake
from fabinspect.service.lane.ledger import Finished, Ledger
from fabinspect.service.lane.repeats import answer_again, is_repeat
from fabinspect.service.lane.scan import Scan
from fabinspect.service.lane.vigil import Vigil
from fabinspect.service.metrics import ToolMetrics
from fabinspect.service.models import Models, WarmModel
from fabinspect.store import parts, scans
from fabinspect.store.database import Database
from fabinspect.store.parts import Part
from fabinspect.store.rescoring import REFUSED

MAX_OPEN_SCANS = 200
PROGRESS_EVERY_S = 0.5


class Scorer:
    def __init__(
        self,
        config: Config,
        model: WarmModel,
        ledger: Ledger,
        intake: Intake,
        vigil: Vigil,
        metrics: ToolMetrics,
        steer: Callable[[Order], None],
    ) -> None:
        self.model = model  # of the next measurement; an open scan keeps its own
        self.scans: dict[str, Scan] = {}
        self._tool = ledger.tool
        self._stall_s = config.tools[self._tool].stall_seconds
        self._job_s = config.workers.job_seconds
        self._ledger, self._intake, self._vigil, self._metrics = ledger, intake, vigil, metrics
        self._steer = steer

    def resume(self, db: Database, models: Models) -> None:
        """Reopen the scans that a stop interrupted. `work` then replays their parts."""
        now = time.monotonic()
        for measurement, sha256 in scans.still_open(db, self._tool).items():
            scan = self.scans[measurement] = Scan(Envelope(id=measurement), models.stored(sha256), now)
            for number, size in parts.sizes(db, self._tool, measurement).items():
                scan.note(number, size, now)

    def receive(self, admitted: Sequence[tuple[Part, Message]]) -> None:
        if admitted:
            self._vigil.hear()
        stored = self._ledger.stored_results([part.id for part, _ in admitted])
        for part, message in admitted:
            scan, finished = self.scans.get(part.id), self._ledger.finished.get(part.id)
            result = finished.body if finished else stored.get(part.id)
            self._vigil.count(message.envelope.sequence, is_new=not (scan or result))
            if not result:
                self._take(scan or self._begin(message.envelope), part, message)
            elif answer_again(self._ledger, result, part, message, self.model.bundle):
                self._metrics.repeats.inc()

    @property
    def has_work(self) -> bool:
        return any(scan.is_busy or scan.can_be_fed for scan in self.scans.values())

    def work(self) -> None:
        """Take one step of long work or of a replay. A tool's jobs run in turn."""
        if scan := next((scan for scan in self.scans.values() if scan.is_busy), None):
            scan.go_on(time.monotonic(), self._job_s)
        elif scan := next((scan for scan in self.scans.values() if scan.can_be_fed), None):
            self._feed_stored(scan)
        else:
            return
        self._settle(scan, report=time.monotonic() - scan.reported_at > PROGRESS_EVERY_S)

    def stop_stalled(self, listening_since: float) -> None:
        """Time during which the agent could not hear is not the tool's silence."""
        for scan in list(self.scans.values()):
            waited_s = time.monotonic() - max(scan.heard_at, listening_since)
            if waited_s > self._stall_s and not (scan.is_busy or scan.can_be_fed):
                scan.stall(self._stall_s)
                self._command(scan)
                self._settle(scan, report=False)

    def _begin(self, envelope: Envelope) -> Scan:
        scan = self.scans[envelope.id] = Scan(envelope, self.model, time.monotonic())
        self._ledger.begun[envelope.id] = scan.model.bundle.sha256
        if len(self.scans) > MAX_OPEN_SCANS:
            scan.refuse(f"the tool already has {MAX_OPEN_SCANS} unfinished measurements")
        return scan

    def _take(self, scan: Scan, part: Part, message: Message) -> None:
        if part.number not in scan.sizes:
            scan.note(part.number, part.size, time.monotonic())
            self._ledger.parts[part.id, part.number] = part
            if message.problem:
                scan.refuse(message.problem)
        elif is_repeat(self._ledger.part(part.id, part.number), part, message):
            self._metrics.repeats.inc()
        else:
            scan.refuse(f"part {part.number} came twice, with different data")
        # Long work waits for `work`, by when its input is stored and acknowledged.
        while scan.can_be_fed and not scan.model.kind.isolated:
            if scan.fed == part.number:
                self._feed(scan, message, part.digest)
            else:
                self._feed_stored(scan)
        self._command(scan)
        self._settle(scan, report=True)

    def _feed(self, scan: Scan, message: Message, digest: bytes) -> None:
        started = time.monotonic()
        with self._intake.note.over(digest):
            scan.feed(message)
        self._metrics.inspect.observe(time.monotonic() - started)

    def _feed_stored(self, scan: Scan) -> None:
        part = self._ledger.part(scan.context.id, scan.fed)
        if part is None or part.payload is None:
            scan.abandon(Outcome.incomplete(f"part {scan.fed} is missing from the state folder"))
        else:
            self._feed(scan, self._intake.decode(part.payload, part.codec, part.digest), part.digest)

    def _command(self, scan: Scan) -> None:
        # It need not wait for the commit: after a crash, the same readings earn the same command.
        if order := scan.order():
            self._steer(order)

    def _settle(self, scan: Scan, *, report: bool) -> None:
        at, state = scan.context, scan.state
        if isinstance(state, Outcome):
            del self.scans[at.id]
            self._finish(scan, state)
            return
        if state.failure and not scan.alarmed:
            scan.alarmed = True
            self._ledger.raise_alarm(
                Concern(self._tool, state.cause, state.failure, at.id, at.lot, at.wafer, Verdict.FAIL)
            )
        if report:
            scan.reported_at = time.monotonic()
            self._ledger.replies.append((Topic.PROGRESS, pydantic_core.to_json(scan.progress())))

    def _finish(self, scan: Scan, outcome: Outcome) -> None:
        if outcome.verdict is Verdict.PASS and (unseen := self._unseen(scan)) is not None:
            outcome = Outcome(
                Verdict.INVALID, f"part {unseen} lies beyond the end of the measurement", REFUSED
            )
        try:
            self._enter(scan, outcome)
        except (TypeError, ValueError, OverflowError) as error:  # findings that cannot be encoded
            self._enter(scan, Outcome.fault(error))

    def _unseen(self, scan: Scan) -> int | None:
        """The first of the parts that came with a reading and were never inspected."""
        for number in sorted(scan.sizes)[scan.fed :]:
            part = self._ledger.part(scan.context.id, number)
            if not (part and part.payload and codec.decode(part.payload, part.codec).only_closes):
                return number
        return None

    def _enter(self, scan: Scan, outcome: Outcome) -> None:
        result = Result.of(outcome, scan.context, self._tool, scan.model.bundle, datetime.now(UTC))
        self._ledger.finished[result.id] = Finished.of(result, outcome.evidence, sum(scan.sizes.values()))
