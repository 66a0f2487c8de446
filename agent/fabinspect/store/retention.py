"""Dropping what is old or over a cap. Pinned results are always spared."""

import sqlite3
from pathlib import Path

from pydantic import Field

from fabinspect.store import parts
from fabinspect.store.database import HASH_NAME, Database
from fabinspect.store.parts import RAW_FOLDER
from fabinspect.strict import Strict

DAY_S = 86_400
GB = 10**9
BATCH = 100  # results a transaction, so that scoring never waits long
UNPINNED = "NOT EXISTS (SELECT 1 FROM pins WHERE pins.result = results.key)"


class Retention(Strict):
    raw_days: float = Field(90, gt=0)
    raw_gb: float = Field(50, gt=0)
    results_days: float = Field(730, gt=0)
    journal_gb: float = Field(200, gt=0)


def prune(db: Database, retention: Retention, now: float) -> list[str] | None:
    """Drop one batch. Returns the files to delete after the commit, or None if nothing was due."""
    if due := _raw_due(db, retention, now):
        return _drop_raw(db, due)
    if due := _results_due(db, retention, now):
        files = _drop_raw(db, due)
        db.executemany("DELETE FROM parts WHERE tool = ? AND id = ?", ((r["tool"], r["id"]) for r in due))
        db.executemany("DELETE FROM results WHERE key = ?", ((row["key"],) for row in due))
        return files
    return None


def delete_files(state_dir: Path, names: list[str]) -> None:
    for name in names:
        (state_dir / RAW_FOLDER / name).unlink(missing_ok=True)


def orphans(db: Database, state_dir: Path) -> list[str]:
    """Files that a crash left with no row. Ask before any lane runs, since a file precedes its row."""
    known = parts.files(db)
    return [file.name for file in (state_dir / RAW_FOLDER).glob(HASH_NAME) if file.name not in known]


def raw_bytes(db: Database) -> int:
    size: int = db.execute("SELECT size FROM raw_usage").fetchone()[0]
    return size


def journal_bytes(db: Database) -> int:
    size: int = db.execute(
        "SELECT (page_count - freelist_count) * page_size "
        "FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
    ).fetchone()[0]
    return size


def _raw_due(db: Database, retention: Retention, now: float) -> list[sqlite3.Row]:
    excess = raw_bytes(db) - retention.raw_gb * GB
    crowded = journal_bytes(db) > retention.journal_gb * GB
    due = []
    for passed in (True, False):  # what passed is missed least
        for row in db.execute(
            "SELECT key, tool, id, scored_at, size FROM raw CROSS JOIN results ON key = result "
            f"WHERE passed = ? AND {UNPINNED} ORDER BY result LIMIT {BATCH}",
            (passed,),
        ).fetchall():
            if not (excess > 0 or crowded or row["scored_at"] < now - retention.raw_days * DAY_S):
                break
            due.append(row)
            excess -= row["size"]
        if due:
            break
    return due


def _results_due(db: Database, retention: Retention, now: float) -> list[sqlite3.Row]:
    crowded = journal_bytes(db) > retention.journal_gb * GB
    oldest = db.execute(
        f"SELECT key, tool, id, scored_at FROM results WHERE {UNPINNED} ORDER BY key LIMIT {BATCH}"
    )
    return [row for row in oldest if crowded or row["scored_at"] < now - retention.results_days * DAY_S]


def _drop_raw(db: Database, due: list[sqlite3.Row]) -> list[str]:
    """Returns the files that no part needs any more."""
    names: set[str] = set()
    for key, tool, measurement, *_ in due:
        files = db.execute("SELECT file FROM parts WHERE tool = ? AND id = ?", (tool, measurement))
        names.update(name for (name,) in files if name)
        db.execute(
            "UPDATE parts SET payload = NULL, file = NULL WHERE tool = ? AND id = ?", (tool, measurement)
        )
        for (size,) in db.execute("DELETE FROM raw WHERE result = ? RETURNING size", (key,)).fetchall():
            db.execute("UPDATE raw_usage SET size = size - ?", (size,))
    return [
        name for name in names if not db.execute("SELECT 1 FROM parts WHERE file = ?", (name,)).fetchone()
    ]
