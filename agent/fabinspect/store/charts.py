"""Stored control charts: their points, and their frozen baselines."""

import json
import sqlite3
from typing import NamedTuple

from fabinspect.quality.charts.baseline import Baseline, Point
from fabinspect.quality.tallies import Tally
from fabinspect.store.database import Database
from fabinspect.store.lots import Visit
from fabinspect.store.where import where


class Standing(NamedTuple):
    """A chart after its latest lot."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    is_drifting: bool = False
    cp: float | None = None
    cpk: float | None = None


class Chart(NamedTuple):
    key: int
    tool: str
    model: str
    measure: str
    is_density: bool
    siblings: int
    begun_after: int
    frozen_after: int | None
    centre: float | None
    sigma: float | None
    skewness: float
    freedom: float
    standing: Standing

    @property
    def name(self) -> str:
        return f"{self.measure}_per_cm2" if self.is_density else self.measure

    @property
    def baseline(self) -> Baseline | None:
        return (
            None
            if self.centre is None or self.sigma is None
            else Baseline(self.centre, self.sigma, self.skewness, self.freedom)
        )


class ChartedLot(NamedTuple):
    key: int
    lot: str
    at: float
    point: Point
    tally: Tally


def of(db: Database, visit: Visit, measure: str, is_density: bool, siblings: int) -> Chart:
    [row] = db.execute(
        "INSERT INTO charts (tool, model, measure, is_density, siblings) VALUES (?, ?, ?, ?, ?) "
        "ON CONFLICT DO UPDATE SET siblings = excluded.siblings RETURNING *",
        (visit.tool, visit.model, measure, is_density, siblings),
    )
    return _chart(row)


def find(
    db: Database, *, key: int | None = None, tool: str | None = None, model: str | None = None
) -> list[Chart]:
    condition, values = where({"key = ?": key, "tool = ?": tool, "model = ?": model})
    return [
        _chart(row)
        for row in db.execute(f"SELECT * FROM charts WHERE {condition} ORDER BY tool, key", values)
    ]


def put(db: Database, chart: Chart, visit: Visit, point: Point, tally: Tally) -> int:
    """A lot that comes back keeps its place. Returns the point's key."""
    [(key,)] = db.execute(
        "INSERT INTO points (chart, visit, value, exposure, tally) VALUES (?, ?, ?, ?, ?) "
        "ON CONFLICT DO UPDATE "
        "SET value = excluded.value, exposure = excluded.exposure, tally = excluded.tally RETURNING key",
        (chart.key, visit.key, *point, json.dumps(tally)),
    )
    return int(key)


def latest(db: Database, chart: Chart, limit: int) -> list[ChartedLot]:
    """Since the baseline was last begun, oldest first."""
    rows = db.execute(
        "SELECT points.key, lot, last_at, value, exposure, tally FROM points "
        "JOIN visits ON visits.key = visit WHERE chart = ? AND points.key > ? "
        "ORDER BY points.key DESC LIMIT ?",
        (chart.key, chart.begun_after, limit),
    )
    return [
        ChartedLot(key, lot, at, Point(value, exposure), Tally(*json.loads(tally)))
        for key, lot, at, value, exposure, tally in rows
    ][::-1]


def freeze(db: Database, chart: Chart, baseline: Baseline, last_point: int) -> None:
    db.execute(
        "UPDATE charts SET centre = ?, sigma = ?, skewness = ?, freedom = ?, frozen_after = ? WHERE key = ?",
        (*baseline, last_point, chart.key),
    )


def begin_again(db: Database, chart: Chart) -> None:
    db.execute(
        "UPDATE charts SET centre = NULL, sigma = NULL, frozen_after = NULL, standing = '[]', "
        "begun_after = (SELECT coalesce(max(key), 0) FROM points) WHERE key = ?",
        (chart.key,),
    )


def claim_alarm(db: Database, point: int) -> bool:
    """True once for each point."""
    return bool(
        db.execute("UPDATE points SET has_alarmed = 1 WHERE key = ? AND NOT has_alarmed", (point,)).rowcount
    )


def note(db: Database, chart: Chart, standing: Standing) -> None:
    db.execute("UPDATE charts SET standing = ? WHERE key = ?", (json.dumps(standing), chart.key))


def _chart(row: sqlite3.Row) -> Chart:
    return Chart._make([*row[:-1], Standing(*json.loads(row["standing"]))])
