"""A real journal and its supervisor, fed results with no broker and no inspector."""

import itertools
import json
import time
from datetime import UTC, datetime

import pydantic_core

from fabinspect.inspection import Measure
from fabinspect.protocol.replies import Result
from fabinspect.service.config import Config
from fabinspect.service.supervision import Supervisor
from fabinspect.store import alarms, results
from fabinspect.store.database import create_or_upgrade

IDS = (f"m-{number}" for number in itertools.count())


def result(verdict="pass", *, value=None, model="stack", **fields):
    now = datetime.now(UTC)
    is_pass = verdict == "pass"
    known = {
        "id": next(IDS),
        "tool": "t",
        "kind": "film",
        "model": {"name": model, "sha256": "0" * 64},
        "measured_at": now,
        "scored_at": now,
        "verdict": verdict,
        "reason": None if is_pass else "too thick",
        "cause": None if is_pass else "thickness",
        "findings": {},
        "measures": {} if value is None else {"thickness_nm": Measure(value, 90, 110)},
    }
    return Result(**dict.fromkeys(Result.model_fields) | known | fields)


def scan(defects, *, area_um2=1e8, **fields):
    """A frames result, from the places of its defects in um."""
    found = [{"class": "particle", "x_px": 0, "y_px": 0, "x_um": x, "y_um": y} for x, y in defects]
    known = {
        "kind": "frames",
        "findings": {"defects": found, "area_um2": area_um2},
        "measures": {"defects": Measure(len(found), is_count=True)},
    }
    return result(**known | fields)


class Line:
    """`settings` is further TOML for the tool `t`. There is also a tool `u`."""

    def __init__(self, folder, settings="", name="agent.toml"):
        self.config_file = folder / name
        self.config_file.write_text(
            f'[tools.u]\nmodel = "oxide-on-si"\n[tools.t]\nmodel = "oxide-on-si"\n{settings}'
        )
        self.config = Config.read(self.config_file)
        self.config.state_dir.mkdir(exist_ok=True)
        self.db = create_or_upgrade(self.config.state_dir)
        self.db.execute("PRAGMA synchronous = OFF")
        self.supervisor = Supervisor(self.config)

    def add(self, *batch):
        """In one commit. Returns the key of the last."""
        keys = results.add(self.db, [(made, pydantic_core.to_json(made)) for made in batch])
        self.supervisor.on_results(self.db, dict(zip(keys, batch, strict=True)))
        return keys[-1]

    def measure(self, *arguments, **fields):
        return self.add(result(*arguments, **fields))

    def tick(self, seconds_on=0):
        self.supervisor.on_tick(self.db, time.time() + seconds_on)

    def alarms(self, state="open"):
        return alarms.find(self.db, state, limit=1000)[1]

    def published(self, topic):
        rows = self.db.execute("SELECT payload FROM outbox WHERE topic = ? ORDER BY key", (topic,))
        return [json.loads(payload) for (payload,) in rows]

    def pinned(self):
        return {key for (key,) in self.db.execute("SELECT result FROM pins")}
