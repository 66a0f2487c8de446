import asyncio
import shutil
import sqlite3

import pytest

from fabinspect.errors import InputError
from fabinspect.protocol.topics import Topic
from fabinspect.store import database, outbox
from fabinspect.store.journal import Journal


@pytest.fixture
def next_version(tmp_path, monkeypatch):
    """A journal with one row, and the folder of a migration that it has not had."""
    db = database.create_or_upgrade(tmp_path)
    outbox.post(db, "t", Topic.RESULT, b"kept")
    version = db.execute("PRAGMA user_version").fetchone()[0]
    db.close()
    monkeypatch.setattr(database, "SCHEMA", shutil.copytree(database.SCHEMA, tmp_path / "schema"))
    (database.SCHEMA / str(version + 1)).mkdir()
    return database.SCHEMA / str(version + 1)


def test_a_migration_keeps_what_was_stored(tmp_path, next_version):
    (next_version / "tries.sql").write_text("ALTER TABLE outbox ADD tries INTEGER DEFAULT 3;")
    with pytest.raises(InputError, match="older version"):
        database.connect(tmp_path)
    database.create_or_upgrade(tmp_path).close()
    assert tuple(database.connect(tmp_path).execute("SELECT payload, tries FROM outbox").fetchone()) == (
        b"kept",
        3,
    )


def test_a_migration_that_fails_changes_nothing(tmp_path, next_version):
    (next_version / "broken.sql").write_text("DELETE FROM outbox; DROP TABLE no_such_table;")
    with pytest.raises(InputError, match="no_such_table"):
        database.create_or_upgrade(tmp_path)
    shutil.rmtree(next_version)
    assert outbox.unconfirmed(database.connect(tmp_path), "t")[0].payload == b"kept"


async def test_waiting_writes_share_a_commit_and_one_failure_is_not_the_others(tmp_path):
    commits = []
    journal = Journal(tmp_path, commits.append)

    def post(db):
        outbox.post(db, "t", Topic.RESULT, b"")

    def fail(db):
        post(db)
        db.execute("INSERT INTO raw_usage VALUES (NULL)")

    await asyncio.gather(*(journal.write(post) for _ in range(5)))
    assert list(map(len, commits)) == [5]
    good, bad = await asyncio.gather(journal.write(post), journal.write(fail), return_exceptions=True)
    assert (good, type(bad)) == (None, sqlite3.IntegrityError)
    assert len(outbox.unconfirmed(journal.reader, "t")) == 6
    journal.close()
