"""The rules that tie results to alarms, holds and charts."""

from collections.abc import Mapping
from datetime import UTC, datetime
from itertools import accumulate

import pydantic_core

from fabinspect.inspection import Verdict
from fabinspect.protocol.codec import PIECE_BYTES
from fabinspect.protocol.replies import Result
from fabinspect.protocol.topics import Topic
from fabinspect.quality.alarms import Alarm, Concern, OpenAlarms, State
from fabinspect.quality.holds import Hold, Holds
from fabinspect.service.config import Config
from fabinspect.service.supervision import alarming, charting, holding
from fabinspect.store import alarms, audit, holds, lots, results
from fabinspect.store.database import Database
from fabinspect.store.retention import BATCH, DAY_S

MAX_RETAINED = 100
MAX_PINNED = 100  # results of one alarm, so that a forgotten one cannot fill the disk
LOTS_A_TICK = 30  # so that scoring never waits long for the journal


class Supervisor:
    def __init__(self, config: Config) -> None:
        self.config = config

    def on_results(self, db: Database, by_key: Mapping[int, Result]) -> None:
        uncounted = []
        for key, result in by_key.items():
            uncounted.append(result)
            if result.verdict is not Verdict.PASS:
                lots.add(db, uncounted)  # a hold counts the wafers as far as this one
                uncounted.clear()
                self._raise_alarm(db, key, result)
        lots.add(db, uncounted)

    def on_concern(self, db: Database, concern: Concern) -> None:
        """Raise an alarm for what is not a result. A measurement counts once for each cause."""
        if concern.measurement is None or not alarms.counting(db, concern):
            now = datetime.now(UTC)
            self._hold_if_due(db, alarming.announce(db, concern, now), now)

    def on_recovery(self, db: Database, tool: str, cause: str) -> None:
        """A condition of the tool itself, such as its silence, has ended."""
        alarming.end(db, Concern(tool, cause, "the condition has ended"), datetime.now(UTC))

    def on_tick(self, db: Database, now: float) -> None:
        """Called about once a second, for what is due by the clock."""
        for alarm in alarms.due_off_shelf(db, now):
            back = alarm.unshelved(None, datetime.fromtimestamp(now, UTC))
            alarming.change(db, alarm, back, "its time on the shelf ran out")
        self._chart_finished_lots(db, now)
        for records in (alarms, holds, audit, lots):
            records.prune(db, now - self.config.retention.results_days * DAY_S, BATCH)

    def retained(self, db: Database, tool: str) -> dict[Topic, bytes]:
        """The tool's standing state, published on every connect and after its alarm and hold events."""
        count, urgent = alarms.find(db, "open", tool, limit=MAX_RETAINED)
        held = holds.lots(db, tool)
        sizes = accumulate(len(pydantic_core.to_json(lot)) + 1 for lot in held)
        fitting = held[: sum(size <= PIECE_BYTES for size in sizes)]
        newest = holds.standing(db, tool, limit=MAX_RETAINED)
        return {
            Topic.OPEN_ALARMS: pydantic_core.to_json(OpenAlarms(tool=tool, count=count, alarms=urgent)),
            Topic.HOLDS: pydantic_core.to_json(Holds(tool=tool, count=len(held), lots=fitting, holds=newest)),
        }

    def _raise_alarm(self, db: Database, key: int, result: Result) -> None:
        assert result.tool
        cause, reason = result.cause or result.verdict.value, result.reason or result.verdict.value
        concern = Concern(result.tool, cause, reason, result.id, result.lot, result.wafer, result.verdict)
        now = datetime.now(UTC)
        if early := alarms.counting(db, concern):
            alarm = alarming.change(db, early, early.updated(concern, now), reason)
        else:
            alarm = alarming.announce(db, concern, now)
        # If a person has released the lot since this scan's early alarm, its result is no news.
        if not (early and self._was_held_since(db, early)):
            self._hold_if_due(db, alarm, now)
        if alarm.count <= MAX_PINNED:
            held = holds.standing(db, result.tool, result.lot) if result.lot else []
            open_ids = [] if alarm.state is State.CLEARED else [alarm.alarm_id]
            for holder in open_ids + [hold.hold_id for hold in held]:
                results.pin(db, key, holder)

    def _hold_if_due(self, db: Database, alarm: Alarm, now: datetime) -> None:
        rule = self.config.tools[alarm.tool].holds
        if not alarm.lot or (alarm.verdict or alarm.cause) not in rule.on:
            return
        if (
            alarm.verdict
            and rule.wafers > 1
            and lots.wafers_with(db, alarm.tool, alarm.lot, rule.on) < rule.wafers
        ):
            return
        holding.place(
            db, Hold.of(alarm.tool, alarm.lot, alarm.reason, now, alarm_id=alarm.alarm_id), alarm.reason
        )

    def _was_held_since(self, db: Database, alarm: Alarm) -> bool:
        history = holds.history(db, alarm.lot) if alarm.lot else []
        return any(
            hold.tool == alarm.tool and (hold.released_at or hold.held_at) >= alarm.raised_at
            for hold in history
        )

    def _chart_finished_lots(self, db: Database, now: float) -> None:
        tools = self.config.tools
        due = [
            visit
            for name, tool in tools.items()
            for visit in charting.finished(db, name, tool.charts, now, LOTS_A_TICK)
        ]
        for visit in sorted(due, key=lambda visit: visit.last_at)[:LOTS_A_TICK]:
            for concern in charting.plot(db, visit, tools[visit.tool].charts):
                self.on_concern(db, concern)
