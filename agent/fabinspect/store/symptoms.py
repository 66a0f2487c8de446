"""What the journal says about how a model is doing on one tool."""

from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass
from statistics import fmean
from typing import Literal, NamedTuple

from fabinspect.inspection import Verdict
from fabinspect.quality.tallies import MAX_VALUE
from fabinspect.store.database import Database

MAX_ROWS = 20_000  # read for one window, however many measurements a wafer has

Direction = Literal["ASC", "DESC"]


class Wafer(NamedTuple):
    misfit: float | None
    review_share: float


def mark(db: Database, tool: str) -> tuple[object, ...]:
    """It changes with every new result or label of the tool."""
    return tuple(
        db.execute(
            "SELECT (SELECT max(key) FROM results WHERE tool = :tool), count(*), max(at) "
            "FROM labels WHERE tool = :tool",
            {"tool": tool},
        ).fetchone()
    )


@dataclass(frozen=True)
class Casebook:
    """One model's results on one tool. Each method gives the first (`ASC`) or the latest (`DESC`)."""

    db: Database
    tool: str
    sha256: str

    def wafers(self, keys: range, direction: Direction, count: int) -> list[Wafer] | None:
        """None if there are too few. A measurement that names no wafer counts as one."""
        query = (
            "SELECT key, lot, wafer, verdict, misfit FROM results WHERE tool = ? AND key >= ? AND key < ? "
            "AND model_sha256 = ? AND verdict IN ('pass', 'fail', 'review') "
            f"ORDER BY key {direction} LIMIT {MAX_ROWS}"
        )
        sites: dict[object, list[tuple[str, float | None]]] = defaultdict(list)
        with closing(self.db.execute(query, (self.tool, keys.start, keys.stop, self.sha256))) as rows:
            for key, lot, wafer, verdict, misfit in rows:
                group = (lot, wafer) if wafer else key
                if len(sites) == count and group not in sites:
                    break
                sites[group].append((verdict, misfit))
        if len(sites) < count and sum(map(len, sites.values())) < MAX_ROWS:
            return None
        return [_wafer(measured) for measured in sites.values()]

    def label_errors(self, direction: Direction, count: int) -> list[float]:
        return self._labelled("error", "error IS NOT NULL", direction, count)

    def overturned(self, count: int) -> list[float]:
        """1 for each pass or fail that a person decided the other way, and 0 for each that stood."""
        decided = "decision IS NOT NULL AND verdict IN ('pass', 'fail')"
        return self._labelled("decision != verdict", decided, "DESC", count)

    def _labelled(self, value: str, condition: str, direction: Direction, count: int) -> list[float]:
        rows = self.db.execute(
            f"SELECT {value} FROM labels CROSS JOIN results ON key = result WHERE labels.tool = ? "
            f"AND model_sha256 = ? AND {condition} ORDER BY result {direction} LIMIT ?",
            (self.tool, self.sha256, count),
        )
        return [row[0] for row in rows]


def _wafer(sites: list[tuple[str, float | None]]) -> Wafer:
    misfits = [min(misfit, MAX_VALUE) for _, misfit in sites if misfit is not None]
    return Wafer(
        fmean(misfits) if misfits else None, fmean(verdict == Verdict.REVIEW for verdict, _ in sites)
    )
