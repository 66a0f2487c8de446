"""Journals as earlier code wrote them. If these fail, the format has changed and needs a migration."""

import contextlib
import re
import sqlite3
from pathlib import Path

import pytest
from blake3 import blake3

from fabinspect.protocol.replies import Result
from fabinspect.service.lane.numbering import Numbering
from fabinspect.store import (
    alarms,
    audit,
    charts,
    database,
    holds,
    labels,
    lineups,
    lots,
    numberings,
    outbox,
    parts,
    results,
    scans,
    search,
    shadows,
    suspects,
)
from tests.toy.reading import Toy

JOURNALS = Path(__file__).parent / "journals"


@pytest.fixture(params=[folder.name for folder in database.SCHEMA.iterdir()])
def db(request, tmp_path):
    """Each version has its journal, here brought up to date."""
    with contextlib.closing(sqlite3.connect(tmp_path / database.JOURNAL_FILE)) as frozen:
        frozen.executescript((JOURNALS / f"{request.param}.sql").read_text())
    with contextlib.closing(database.create_or_upgrade(tmp_path)) as upgraded:
        yield upgraded


def schema(db):
    rows = db.execute("SELECT name, sql FROM sqlite_schema WHERE sql IS NOT NULL")
    return {name: re.sub(r"--.*", "", sql).split() for name, sql in rows}


def test_it_comes_to_the_schema_of_a_new_journal(db, tmp_path):
    (tmp_path / "new").mkdir()
    assert schema(db) == schema(database.create_or_upgrade(tmp_path / "new"))
    assert not db.execute("PRAGMA foreign_key_check").fetchall()


def test_its_measurements_are_read(db, tmp_path):
    (key, passed), (_, failed) = search.matching(db, search.Filter("t"))
    assert (passed.verdict, passed.site.y_mm, passed.measures["total"].value) == ("pass", 2, 60)
    assert results.evidence(db, key) == {}
    part = parts.get(db, tmp_path, "t", "passed", 0)
    assert part.digest == blake3(part.payload).digest()
    assert list(scans.still_open(db, "t")) == ["open"]
    assert [list(parts.readings(db, tmp_path, "t", name, Toy)) for name in ("passed", "open")] == [
        [Toy(value=60)],
        [Toy(value=5)],
    ]
    assert [Result.model_validate_json(unsent.payload) for unsent in outbox.unconfirmed(db, "t")] == [failed]
    assert list(map(str, Numbering.model_validate_json(numberings.get(db, "t")).gaps)) == ["measurement 2"]
    assert suspects.blame(db, []) == {bytes(range(32)): 1}


def test_its_alarms_holds_and_charts_are_read(db):
    [alarm], [hold], [chart] = alarms.of_measurement(db, "t", "failed"), holds.standing(db), charts.find(db)
    assert (alarm.state, hold.lot, hold.alarm_id) == ("raised", "B", alarm.alarm_id)
    assert [entry.action for entry in audit.find(db, alarm.alarm_id)][-1] == "raised"
    [visit], [point] = lots.visits(db, "A"), charts.latest(db, chart, 10)
    assert lots.verdicts(db, visit.key) == {"01": {"pass": 1}}
    assert lots.tallies(db, visit.key)["total"]["01"].mean == point.tally.mean == chart.standing.value == 60


def test_its_models_and_labels_are_read(db):
    change, _ = lineups.history(db, "t")
    assert (change.lineup.serving.name, change.lineup.shadow.name) == ("toy", "strict")
    assert shadows.compare(db, "t", change.key).verdicts == {"pass": {"fail": 1}, "fail": {"fail": 1}}
    [labelled] = labels.newest_first(db, "t")
    assert (labelled.result.id, labelled.label.numbers, labelled.has_raw) == (
        "passed",
        {"total_counts": 61},
        True,
    )
