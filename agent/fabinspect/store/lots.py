"""Results rolled up by lot and wafer as they come, so that no page has to read them all."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from fabinspect.protocol.replies import Result
from fabinspect.quality.tallies import MAX_VALUE, MEASURED, Tally, inspected_cm2, pooled
from fabinspect.store.database import Database
from fabinspect.store.where import where

VISIT = "key, lot, tool, model, last_at"
# Chan, Golub and LeVeque (1983). In an UPDATE, every column on the right still has its old value.
ADD_TALLY = """
    INSERT INTO tallies VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT DO UPDATE SET
        n = n + excluded.n,
        mean = mean + (excluded.mean - mean) * excluded.n / (n + excluded.n),
        squares = squares + excluded.squares
            + (excluded.mean - mean) * (excluded.mean - mean) * n * excluded.n / (n + excluded.n),
        least = min(least, excluded.least),
        greatest = max(greatest, excluded.greatest),
        area_cm2 = area_cm2 + excluded.area_cm2,
        low = excluded.low,
        high = excluded.high
"""


class Visit(NamedTuple):
    key: int
    lot: str
    tool: str
    model: str
    last_at: float


def add(db: Database, results: Iterable[Result]) -> None:
    """Results that follow each other on one wafer are added as one."""
    for (lot, tool, model, wafer), group in groupby(
        results, attrgetter("lot", "tool", "model.name", "wafer")
    ):
        if not lot:
            continue
        run = list(group)
        [(visit,)] = db.execute(
            "INSERT INTO visits (lot, tool, model, last_at) VALUES (?, ?, ?, ?) "
            "ON CONFLICT DO UPDATE SET last_at = excluded.last_at, is_charted = 0 RETURNING key",
            (lot, tool, model, run[-1].scored_at.timestamp()),
        )
        for verdict, n in Counter(result.verdict for result in run).items():
            db.execute(
                "INSERT INTO verdicts VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET n = n + excluded.n",
                (visit, wafer or "", verdict.value, n),
            )
        for (name, place), tally in _tallies_of(run).items():
            db.execute(ADD_TALLY, (visit, wafer or "", name, place, *tally))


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


def with_lost_zeros(db: Database, lot: str, wafer: str | None = None) -> str:
    """A hint for names that were not found, if a spreadsheet may have made numbers of stored ones."""
    rows = db.execute(
        "SELECT lot, wafer FROM visits CROSS JOIN verdicts ON visit = visits.key "
        "WHERE ltrim(lot, '0') = ltrim(:lot, '0') "
        "AND (:wafer IS NULL OR ltrim(wafer, '0') = ltrim(:wafer, '0')) "
        "AND (lot != :lot OR wafer != :wafer) LIMIT 1",
        {"lot": lot, "wafer": wafer},
    )
    for stored_lot, stored_wafer in rows:
        meant = f"lot {stored_lot!r}" + ("" if wafer is None else f", wafer {stored_wafer!r}")
        return f": did you mean {meant}? Names are text, so their leading zeros count"
    return ""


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


def _tallies_of(results: list[Result]) -> dict[tuple[str, int], Tally]:
    """By each measure's name, and its place among a result's measures."""
    singles = defaultdict(list)
    for result in results:
        if result.verdict in MEASURED:
            area_cm2 = inspected_cm2(result.findings)
            for place, (name, (value, low, high, is_count)) in enumerate(result.measures.items()):
                if abs(value) < MAX_VALUE:
                    singles[name, place].append(
                        Tally(1, value, 0, value, value, area_cm2, is_count, low, high)
                    )
    return {measure: pooled(each) for measure, each in singles.items()}
