"""Raw inputs that share a file, and the copies of bundles."""

import time
from hashlib import sha256

import pytest

from fabinspect.bundle import Bundle
from fabinspect.protocol.codec import Codec
from fabinspect.protocol.replies import ModelId
from fabinspect.quality.audit import Signature
from fabinspect.store import bundles, lineups, parts, results, retention, scans
from fabinspect.store.retention import DAY_S, Retention
from tests.service.supervision.line import Line
from tests.toy import toy_bundle


@pytest.fixture
def line(tmp_path):
    return Line(tmp_path)


def test_a_backlog_shares_a_file_that_goes_with_its_last_part(line):
    def stored(name):
        return parts.get(line.db, state_dir, "t", name, 0).payload

    def prune(raw_bytes):
        while (files := retention.prune(line.db, Retention(raw_gb=raw_bytes / 1e9), time.time())) is not None:
            retention.delete_files(state_dir, files)
        return len(list((state_dir / "raw").iterdir()))

    state_dir, payloads = line.config.state_dir, {name: name.encode() * 100_000 for name in "abcF"}
    batch = [parts.Part("t", name, 0, sha256(p).digest(), Codec.JSON, p) for name, p in payloads.items()]
    parts.add(line.db, batch, parts.write_files(state_dir, batch, passed="abc"))
    for name in payloads:
        key = line.measure("fail" if name == "F" else "pass", id=name)
        results.keep_raw(line.db, {key: results.Raw(name != "F", 100_000, b"")})

    assert {name: stored(name) for name in payloads} == payloads
    assert prune(250_000) == 1
    assert [stored(name) for name in "abc"] == [None, None, payloads["c"]]
    assert prune(1) == 0
    assert stored("F") == payloads["F"]


def test_what_a_person_keeps_in_the_state_folder_is_never_deleted(line):
    state_dir, left_by_a_crash = line.config.state_dir, sha256().hexdigest()
    own_bundle = toy_bundle(state_dir / "models/mine")
    (state_dir / "raw").mkdir()
    for name in ("wafer-7.csv", left_by_a_crash):
        (state_dir / "raw" / name).touch()

    bundles.prune(line.db, state_dir, time.time() + 2 * DAY_S)

    assert own_bundle.exists()
    assert retention.orphans(line.db, state_dir) == [left_by_a_crash]


def test_only_bundles_that_nothing_needs_are_deleted(line, tmp_path):
    def left(days_on):
        bundles.prune(line.db, state_dir, time.time() + days_on * DAY_S)
        return {Bundle(kept).manifest.name for kept in (state_dir / "models").iterdir()}

    state_dir, needed = line.config.state_dir, {"earlier", "serving", "shadow", "scanning", "scored"}
    made = {name: Bundle(toy_bundle(tmp_path / name)) for name in {*needed, "rejected", "never used"}}
    for bundle in made.values():
        bundles.keep(state_dir, bundle)
    lineup = lineups.at_start(None, "earlier", made["earlier"]).promoted(ModelId.of(made["serving"]))
    for shadow in ("rejected", "shadow"):
        lineups.record(
            line.db, "t", "shadow", lineup.shadowed(ModelId.of(made[shadow])), Signature(who="test")
        )
    scans.begin(line.db, "t", "open", made["scanning"].sha256)
    line.measure()
    line.db.execute("UPDATE results SET model_sha256 = ?", (made["scored"].sha256,))

    assert left(days_on=0) == made.keys()
    assert left(days_on=2) == needed
