"""One tool's messages, turned into results. It runs in a thread, and writes only to its ledger."""

import hashlib
import logging
import time
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial

import pydantic_core

from fabinspect.errors import InputError
from fabinspect.inspection import Outcome, Verdict
from fabinspect.protocol import codec
from fabinspect.protocol.codec import Codec, Message
from fabinspect.protocol.envelope import Envelope
from fabinspect.protocol.replies import Order, Result
from fabinspect.protocol.topics import Topic
from fabinspect.quality.alarms import Concern
from fabinspect.service.config import Config
from fabinspect.service.lane.ledger import Ledger
from fabinspect.service.lane.quarantine import MAX_CRASHES, Note
from fabinspect.service.lane.repeats import is_repeat
from fabinspect.service.lane.scan import Scan
from fabinspect.service.lane.vigil import Vigil
from fabinspect.service.metrics import ToolMetrics
from fabinspect.service.models import Models, WarmModel
from fabinspect.store import parts, scans
from fabinspect.store.database import Database
from fabinspect.store.parts import Part

MAX_OPEN_SCANS = 200
PROGRESS_EVERY_S = 0.5

log = logging.getLogger(__name__)


class Scorer:
    def __init__(
        self,
        tool: str,
        config: Config,
        model: WarmModel,
        ledger: Ledger,
        vigil: Vigil,
        note: Note,
        metrics: ToolMetrics,
        steer: Callable[[Order], None],
    ) -> None:
        self.model = model  # of the next measurement; an open scan keeps its own
        self.scans: dict[str, Scan] = {}
        self._tool = tool
        self._stall_s = config.tools[tool].stall_seconds
        self._job_s = config.workers.job_seconds
        self._ledger, self._vigil, self._note, self._metrics = ledger, vigil, note, metrics
        self._steer = steer

    def resume(self, db: Database, models: Models) -> None:
        """Reopen the scans that a stop interrupted. `work` then replays their parts."""
        now = time.monotonic()
        for measurement, sha256 in scans.still_open(db, self._tool).items():
            scan = self.scans[measurement] = Scan(Envelope(id=measurement), models.stored(sha256), now)
            for number, size in parts.sizes(db, self._tool, measurement).items():
                scan.note(number, size, now)

    def receive(self, payload: bytes, encoding: Codec) -> None:
        digest = hashlib.sha256(payload).digest()
        started = time.monotonic()
        try:
            with self._note.over(digest):
                message = self._decode(payload, encoding, digest)
        except InputError as error:
            log.warning("%s: cannot answer a message with no readable id: %s", self._tool, error)
            self._metrics.unreadable.inc()
            return
        self._metrics.decode.observe(time.monotonic() - started)
        self._vigil.hear()
        envelope = message.envelope
        if len(payload) > codec.MAX_MESSAGE_BYTES:
            payload = payload[: codec.HEAD_BYTES]
        part = Part(self._tool, envelope.id, envelope.number, digest, encoding, payload)
        scan = self.scans.get(envelope.id)
        result = None if scan else self._ledger.result(envelope.id)
        self._vigil.count(envelope.sequence, is_new=not (scan or result))
        if result:
            self._answer_again(result, part, message)
        else:
            self._take(scan or self._begin(envelope), part, message)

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

    def _decode(self, payload: bytes, encoding: Codec, digest: bytes) -> Message:
        if self._note.is_poison(digest):
            problem = f"the message was set aside after the agent died {MAX_CRASHES} times inspecting it"
            return Message(codec.skim(payload, encoding) or Envelope(id=digest.hex()), {}, problem)
        if self._note.is_suspect(digest):
            self._ledger.writes.append(partial(scans.acquit, digest=digest))
        message = codec.decode(payload, encoding)
        if message.envelope.tool not in (None, self._tool):
            problem = f"the message names the tool {message.envelope.tool!r} but came on {self._tool}'s topic"
            return message._replace(problem=problem)
        return message

    def _begin(self, envelope: Envelope) -> Scan:
        scan = self.scans[envelope.id] = Scan(envelope, self.model, time.monotonic())
        self._ledger.begun[envelope.id] = scan.model.bundle.sha256
        if len(self.scans) > MAX_OPEN_SCANS:
            scan.abandon(Outcome.invalid(f"the tool already has {MAX_OPEN_SCANS} unfinished measurements"))
        return scan

    def _take(self, scan: Scan, part: Part, message: Message) -> None:
        if part.number not in scan.sizes:
            scan.note(part.number, len(part.payload or b""), time.monotonic())
            self._ledger.parts[part.id, part.number] = part
            if message.problem:
                scan.abandon(Outcome.invalid(message.problem))
        elif is_repeat(self._ledger.part(part.id, part.number), part, message):
            self._metrics.repeats.inc()
        else:
            scan.abandon(Outcome.invalid(f"part {part.number} came twice, with different data"))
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
        with self._note.over(digest):
            scan.feed(message)
        self._metrics.inspect.observe(time.monotonic() - started)

    def _feed_stored(self, scan: Scan) -> None:
        part = self._ledger.part(scan.context.id, scan.fed)
        if part is None or part.payload is None:
            scan.abandon(Outcome.incomplete(f"part {scan.fed} is missing from the state folder"))
        else:
            self._feed(scan, self._decode(part.payload, part.codec, part.digest), part.digest)

    def _command(self, scan: Scan) -> None:
        # It need not wait for the commit: after a crash, the same readings earn the same command.
        if order := scan.order():
            self._steer(order)

    def _settle(self, scan: Scan, *, report: bool) -> None:
        context, state = scan.context, scan.state
        if isinstance(state, Outcome):
            del self.scans[context.id]
            if state.verdict is Verdict.PASS and (unseen := self._first_unseen(scan)) is not None:
                state = Outcome.invalid(f"part {unseen} lies beyond the end of the measurement")
            try:
                self._finish(scan, state)
            except (TypeError, ValueError, OverflowError) as error:  # findings that cannot be encoded
                self._finish(scan, Outcome.fault(error))
            return
        if state.failure and not scan.alarmed:
            scan.alarmed = True
            self._raise(context, state.cause, state.failure, Verdict.FAIL)
        if report:
            scan.reported_at = time.monotonic()
            self._ledger.replies.append((Topic.PROGRESS, pydantic_core.to_json(scan.progress())))

    def _first_unseen(self, scan: Scan) -> int | None:
        """Of the parts that came with a reading and were never inspected."""
        for number in sorted(number for number in scan.sizes if number >= scan.fed):
            part = self._ledger.part(scan.context.id, number)
            if not (part and part.payload and codec.decode(part.payload, part.codec).only_closes):
                return number
        return None

    def _finish(self, scan: Scan, outcome: Outcome) -> None:
        result = Result.of(outcome, scan.context, self._tool, scan.model.bundle, datetime.now(UTC))
        self._ledger.finish(result, outcome.evidence, sum(scan.sizes.values()))

    def _answer_again(self, result: bytes, part: Part, message: Message) -> None:
        stored = self._ledger.part(part.id, part.number)
        # A scan that ended early still has parts on their way. After a pass, none may carry a reading.
        straggles = stored is None and (
            message.only_closes or pydantic_core.from_json(result)["verdict"] != Verdict.PASS
        )
        if straggles or is_repeat(stored, part, message):
            self._metrics.repeats.inc()
            self._ledger.replies.append((Topic.RESULT, result))
            return
        reason = f"the id {part.id!r} was already used for other data; measuring again takes a new id"
        refusal = Result.of(
            Outcome(Verdict.INVALID, reason, "reused_id"),
            message.envelope,
            self._tool,
            self.model.bundle,
            datetime.now(UTC),
        )
        self._ledger.replies.append((Topic.RESULT, pydantic_core.to_json(refusal)))
        self._raise(message.envelope, "reused_id", reason, Verdict.INVALID, part.digest)

    def _raise(self, at: Envelope, cause: str, reason: str, verdict: Verdict, digest: bytes = b"") -> None:
        self._ledger.concerns.append(
            Concern(self._tool, cause, reason, at.id, at.lot, at.wafer, verdict, digest=digest)
        )
