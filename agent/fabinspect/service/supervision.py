"""What follows from results: alarms. Every method runs inside the journal's transaction."""

import json
import uuid
from dataclasses import asdict

from fabinspect.inspection import Verdict
from fabinspect.protocol.replies import Result
from fabinspect.protocol.topics import Topic
from fabinspect.quality.alarms import Concern
from fabinspect.service.config import Config
from fabinspect.store import outbox
from fabinspect.store.database import Database


class Supervisor:
    def __init__(self, config: Config) -> None:
        self.config = config

    def on_result(self, db: Database, key: int, result: Result) -> None:
        if result.verdict is not Verdict.PASS:
            assert result.tool
            assert result.reason
            cause = result.cause or result.verdict
            self.on_concern(
                db,
                Concern(
                    result.tool, cause, result.reason, result.id, result.lot, result.wafer, result.verdict
                ),
            )

    def on_concern(self, db: Database, concern: Concern) -> None:
        """Raise an alarm, or count one more occurrence of an open one."""
        grouping = json.dumps([concern.cause, concern.lot, concern.wafer or concern.measurement])
        row = db.execute(
            "SELECT alarm_id FROM alarms WHERE tool = ? AND grouping = ? AND state != 'cleared'",
            (concern.tool, grouping),
        ).fetchone()
        alarm_id = row[0] if row else uuid.uuid4().hex
        body = json.dumps({"alarm_id": alarm_id, **asdict(concern)}).encode()
        db.execute(
            "REPLACE INTO alarms VALUES (?, ?, ?, 'raised', ?)", (alarm_id, concern.tool, grouping, body)
        )
        outbox.post(db, concern.tool, Topic.ALARM, body)

    def on_recovery(self, db: Database, tool: str, cause: str) -> None:
        """A condition of the tool itself, such as its silence, has ended."""
        db.execute(
            "UPDATE alarms SET state = 'cleared' WHERE tool = ? AND grouping = ? AND state != 'cleared'",
            (tool, json.dumps([cause, None, None])),
        )

    def on_tick(self, db: Database, now: float) -> None:
        """Called about once a second, for what is due by the clock."""

    def retained(self, db: Database, tool: str) -> dict[Topic, bytes]:
        """The tool's standing state, published on every connect and after its alarm events."""
        rows = db.execute("SELECT body FROM alarms WHERE tool = ? AND state != 'cleared' LIMIT 100", (tool,))
        return {Topic.OPEN_ALARMS: b"[" + b",".join(body for (body,) in rows) + b"]"}
