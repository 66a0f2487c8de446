"""Results rolled up by lot and wafer as they come, so that no page has to read them all."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from fabinspect.protocol.replies import Result
from fabinspect.quality.tallies import MAX_VALUE, MEASURED, Tally, inspected_cm2
from fabinspect.store.database import Database
from fabinspect.store.where import where

VISIT = "key, lot, tool, model, last_at"
# Welford's update. In an UPDATE, every column on the right still has its old value.
ADD_VALUE = """
    INSERT INTO tallies
    VALUES (:visit, :wafer, :measure, :place, 1, :value, 0, :value, :value, :area_cm2, :is_count, :low, :high)
    ON CONFLICT DO UPDATE SET
        n = n + 1,
        mean = mean + (:value - mean) / (n + 1),
        squares = squares + (:value - mean) * (:value - mean) * n / (n + 1),
        least = min(least, :value),
        greatest = max(greatest, :value),
        area_cm2 = area_cm2 + :area_cm2,
        low = :low,
        high = :high
"""


class Visit(NamedTuple):
    key: int
    lot: str
    tool: str
    model: str
    last_at: float


def add(db: Database, result: Result) -> None:
    [(visit,)] = db.execute(
        "INSERT INTO visits (lot, tool, model, last_at) VALUES (?, ?, ?, ?) "
        "ON CONFLICT DO UPDATE SET last_at = excluded.last_at, is_charted = 0 RETURNING key",
        (result.lot, result.tool, result.model.name, result.scored_at.timestamp()),
    )
    wafer = result.wafer or ""
    db.execute(
        "INSERT INTO verdicts VALUES (?, ?, ?, 1) ON CONFLICT DO UPDATE SET n = n + 1",
        (visit, wafer, result.verdict.value),
    )
    if result.verdict in MEASURED:
        wafer_of = {"visit": visit, "wafer": wafer, "area_cm2": inspected_cm2(result.findings)}
        for place, (name, measure) in enumerate(result.measures.items()):
            if abs(measure.value) < MAX_VALUE:
                db.execute(ADD_VALUE, {"measure": name, "place": place, **wafer_of, **measure._asdict()})


def visits(db: Database, lot: str, tool: str | None = None) -> list[Visit]:
    condition, values = where({"lot = ?": lot, "tool = ?": tool})
    return [
        Visit(*row)
        for row in db.execute(f"SELECT {VISIT} FROM visits WHERE {condition} ORDER BY key", values)
    ]


def recent(db: Database, containing: str, limit: int) -> list[Visit]:
    """A lot of exactly that name comes first, however old."""
    exact = visits(db, containing)
    rows = db.execute(
        f"SELECT {VISIT} FROM visits WHERE instr(lower(lot), lower(?)) AND lot != ? "
        "ORDER BY last_at DESC LIMIT ?",
        (containing, containing, limit),
    )
    return [*exact, *(Visit(*row) for row in rows)][:limit]


def verdicts(db: Database, visit: int) -> dict[str, dict[str, int]]:
    """Counts by wafer and verdict."""
    counts: dict[str, dict[str, int]] = defaultdict(dict)
    for wafer, verdict, n in db.execute("SELECT wafer, verdict, n FROM verdicts WHERE visit = ?", (visit,)):
        counts[wafer][verdict] = n
    return counts


def tallies(db: Database, visit: int) -> dict[str, dict[str, Tally]]:
    """By measure and wafer."""
    found: dict[str, dict[str, Tally]] = defaultdict(dict)
    columns = ", ".join(Tally._fields)
    for measure, wafer, *tally in db.execute(
        f"SELECT measure, wafer, {columns} FROM tallies WHERE visit = ? ORDER BY place", (visit,)
    ):
        found[measure][wafer] = Tally(*tally)
    return found


def wafers_with(db: Database, tool: str, lot: str, any_of: Collection[str]) -> int:
    """Wafers that have had one of these verdicts. Each result that names no wafer counts as one."""
    bad = [
        (wafer, sum(n for verdict, n in counts.items() if verdict in any_of))
        for visit in visits(db, lot, tool)
        for wafer, counts in verdicts(db, visit.key).items()
    ]
    return len({wafer for wafer, n in bad if wafer and n}) + sum(n for wafer, n in bad if not wafer)


def uncharted(db: Database, tool: str, limit: int) -> list[Visit]:
    """Oldest first."""
    rows = db.execute(
        f"SELECT {VISIT} FROM visits WHERE tool = ? AND NOT is_charted ORDER BY last_at LIMIT ?",
        (tool, limit),
    )
    return [Visit(*row) for row in rows]


def mark_charted(db: Database, visit: int) -> None:
    db.execute("UPDATE visits SET is_charted = 1 WHERE key = ?", (visit,))


def prune(db: Database, before: float, limit: int) -> None:
    db.execute(
        "DELETE FROM visits WHERE key IN (SELECT key FROM visits WHERE last_at < ? LIMIT ?)", (before, limit)
    )
