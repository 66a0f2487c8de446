"""What a shadow model made of live measurements, and where the two disagree."""

import json
import math
from collections.abc import Iterable
from typing import NamedTuple

from fabinspect.inspection import Outcome
from fabinspect.protocol.replies import Result
from fabinspect.store.database import Database
from fabinspect.store.rescoring import Disagreement
from fabinspect.strict import Strict

KEPT = 10_000  # of each tool
LISTED = 100


class Opinion(NamedTuple):
    key: int
    live: Result
    shadow: Outcome


class Difference(Strict):
    mean: float
    rms: float


class Comparison(Strict):
    compared: int
    disagreed: int
    verdicts: dict[str, dict[str, int]]  # by the live verdict, then the shadow's
    differences: dict[str, Difference]  # the shadow's measures less the live model's
    disagreements: list[Disagreement]  # the newest


def add(db: Database, tool: str, change: int, opinions: Iterable[Opinion]) -> None:
    for key, live, shadow in opinions:
        both = [name for name in live.measures if name in shadow.measures]
        differences = {name: shadow.measures[name].value - live.measures[name].value for name in both}
        db.execute(  # retention may have dropped the result meanwhile
            "REPLACE INTO shadow_results SELECT key, tool, ?, verdict, ?, ?, ? FROM results WHERE key = ?",
            (change, shadow.verdict.value, shadow.reason, json.dumps(differences), key),
        )
    db.execute(
        "DELETE FROM shadow_results WHERE tool = :tool AND result <= "
        f"(SELECT result FROM shadow_results WHERE tool = :tool ORDER BY result DESC LIMIT 1 OFFSET {KEPT})",
        {"tool": tool},
    )


def newest(db: Database, tool: str) -> int:
    row = db.execute("SELECT coalesce(max(result), 0) FROM shadow_results WHERE tool = ?", (tool,)).fetchone()
    return int(row[0])


def compare(db: Database, tool: str, change: int) -> Comparison:
    """Since that change of the tool's models."""
    mine, values = "s.tool = ? AND s.change = ?", (tool, change)
    counts = db.execute(
        f"SELECT live_verdict, verdict, count(*) FROM shadow_results s WHERE {mine} GROUP BY 1, 2", values
    ).fetchall()
    verdicts: dict[str, dict[str, int]] = {}
    for live, shadow, count in counts:
        verdicts.setdefault(live, {})[shadow] = count
    differences = db.execute(
        "SELECT d.key, avg(d.value), avg(d.value * d.value) "
        f"FROM shadow_results s, json_each(differences) d WHERE {mine} GROUP BY 1",
        values,
    )
    disagreements = db.execute(
        "SELECT key, id, lot, wafer, live_verdict, s.verdict, reason, "
        "json_extract(CAST(body AS TEXT), '$.reason') AS live_reason "
        "FROM shadow_results s CROSS JOIN results ON key = result "
        f"WHERE {mine} AND s.verdict != live_verdict ORDER BY result DESC LIMIT {LISTED}",
        values,
    )
    return Comparison(
        compared=sum(count for *_, count in counts),
        disagreed=sum(count for live, shadow, count in counts if live != shadow),
        verdicts=verdicts,
        differences={name: Difference(mean=mean, rms=math.sqrt(ms)) for name, mean, ms in differences},
        disagreements=[Disagreement(**row) for row in disagreements],
    )
