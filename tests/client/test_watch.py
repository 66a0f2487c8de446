"""Which files are taken, with no broker and on a clock that the test moves."""

import errno
import os
import shutil
import time
from pathlib import PurePath
from types import SimpleNamespace

import numpy as np
import pytest
import tifffile

from fabinspect.client import Spool
from fabinspect.client.watch import lookout, settling, writers
from fabinspect.client.watch.collector import Collector
from fabinspect.client.watch.copies import play_copy
from fabinspect.client.watch.describing import Describer
from fabinspect.client.watch.folder import Folder
from fabinspect.client.watch.lookout import Lookout
from fabinspect.client.watch.names import Pattern, Selection
from fabinspect.errors import InputError
from tests.system.rig import eventually

SETTLE_S = 5


class Watch:
    def __init__(self, root, spool):
        self.root, self.spool, self.now = root, spool, 0
        self.restart()

    def restart(self, pattern=None, only=(), companions=()):
        self.folder = Folder(self.root)
        describer = Describer(self.folder.root, pattern, {})
        self.collector = Collector(self.folder, self.spool, SETTLE_S, Selection(only, companions), describer)

    def collect(self, seconds=SETTLE_S + 1):
        for passed in (0, seconds):
            self.now += passed
            self.collector.notice(self.folder.sweep())
            while not self.collector.collect():
                pass

    def sent(self, seconds=SETTLE_S + 1):
        """The name and text of each file that is taken in that time."""
        self.collect(seconds)
        self.details, files = [], []
        while parcel := self.spool.oldest(0):
            self.details.append(parcel.details)
            try:
                [text] = play_copy(parcel, lambda path: [path.read_text("latin-1")])
            except InputError as error:
                text = str(error)
            files.append((parcel.details["id"].rpartition("@")[0], text))
            self.spool.remove(parcel)
        return files


@pytest.fixture
def watch(tmp_path, monkeypatch):
    (tmp_path / "in").mkdir()
    with Spool(tmp_path / "spool", max_gb=0.003) as spool:
        watching = Watch(tmp_path / "in", spool)
        monkeypatch.setattr(settling, "time", SimpleNamespace(monotonic=lambda: watching.now))
        yield watching


def test_a_file_that_is_closed_between_its_four_parts_is_sent_whole(watch):
    for part in "abcd":
        with (watch.root / "f").open("a") as file:
            file.write(part)
        assert not watch.sent(SETTLE_S - 1)

    assert watch.sent() == [("f", "abcd")]


def test_a_file_that_is_held_open_waits_however_long_the_pause(watch):
    with (watch.root / "f").open("w") as file:
        print("a", file=file, flush=True)
        assert not watch.sent(3600)
        print("b", file=file)

    with (watch.root / "f").open():
        assert watch.sent() == [("f", "a\nb\n")]


def add(file, text, *, at_s):
    with file.open("a") as opened:
        opened.write(text)
    os.utime(file, (at_s, at_s))


@pytest.mark.parametrize("restarts", [False, True])
def test_the_result_of_a_first_piece_is_withdrawn_at_once_and_such_pauses_are_outlasted(watch, restarts):
    watch.restart(Pattern("{lot}_{wafer}"))
    add(watch.root / "0012_07", "a", at_s=100)
    assert watch.sent() == [("0012_07", "a")]
    first_id = watch.details[0]["id"]
    if restarts:
        watch.restart(Pattern("{lot}_{wafer}"))

    add(watch.root / "0012_07", "b", at_s=108)
    [(_, reason)], [withdrawal] = watch.sent(0), watch.details
    add(watch.root / "0012_07", "c", at_s=109)

    assert "does not count, since the file had only 1 bytes, and grew 8.0 s later" in reason
    assert (withdrawal["lot"], withdrawal["wafer"]) == ("0012", "07")
    assert withdrawal["id"] != first_id
    add(watch.root / "0012_08", "d", at_s=200)
    assert not watch.sent(15)
    add(watch.root / "0012_08", "e", at_s=215)
    assert watch.sent(17) == [("0012_07", "abc"), ("0012_08", "de")]


@pytest.mark.parametrize("mode", ["a", "w"])
def test_a_result_does_not_stand_for_a_file_that_changes_and_then_goes(watch, mode):
    (watch.root / "f").write_text("a")
    watch.sent()
    with (watch.root / "f").open(mode) as file:
        file.write("bc")
    watch.collect(1)
    (watch.root / "f").unlink()

    [(_, reason)] = watch.sent()
    assert "does not count" in reason


def test_a_piece_is_withdrawn_though_the_whole_file_is_first_seen_under_another_name(watch):
    watch.restart(only=["*.csv"])
    add(watch.root / "f.csv", "a", at_s=100)
    assert watch.sent() == [("f.csv", "a")]
    add(watch.root / "f.csv", "b", at_s=108)
    (watch.root / "f.csv").rename(watch.root / "f.done")

    [(name, reason)] = watch.sent()
    assert name == "f.csv"
    assert "does not count" in reason
    watch.restart(only=["*.csv"])
    assert not watch.sent()


def test_pages_added_to_a_tiff_withdraw_its_result_and_a_longer_scan_in_its_place_does_not(watch):
    file, pages = watch.root / "scan.tif", np.random.default_rng(0).integers(0, 255, (12, 40, 40), "u1")

    def write(pages):
        for page in pages:
            tifffile.imwrite(file, page, append=True)
        return [text[:2] for _, text in watch.sent(1000)]

    assert write(pages[:3]) == ["II"]
    assert write(pages[3:5]) == ["th", "II"]  # the earlier result does not count
    file.unlink()
    assert write(pages[5:]) == ["II"]


def test_a_longer_reading_under_the_same_header_and_name_withdraws_nothing(watch):
    for reading in ["9.5", "10.5"]:
        (watch.root / "latest").write_text(f"a long header\n{reading}\n")
        assert watch.sent() == [("latest", f"a long header\n{reading}\n")]


def test_an_edit_days_later_does_not_make_every_file_wait(watch):
    add(watch.root / "f", "a", at_s=0)
    watch.sent()
    add(watch.root / "f", "b", at_s=10**6)

    assert watch.sent()[-1] == ("f", "ab")


def test_a_file_that_goes_before_its_turn_is_named_unless_it_was_renamed(watch, caplog):
    for name in ["lost", "moved"]:
        (watch.root / name).write_text(name)
    watch.collect(1)
    (watch.root / "lost").unlink()
    (watch.root / "moved").rename(watch.root / "here")

    assert watch.sent() == [("here", "moved")]
    assert caplog.messages == [f"files that went before they could be taken: 1, such as {watch.root}/lost"]


def test_events_alone_bring_news_of_what_a_sweep_would_find(tmp_path, monkeypatch):
    monkeypatch.setattr(lookout, "SHORTEST_REST_S", 10**6)
    monkeypatch.setattr(lookout, "LONGEST_REST_S", 10**6)
    heard = set()
    with Lookout(Folder(tmp_path, [tmp_path / "spool"])) as watching:
        for name in [".hidden/a", "spool/a", "a.tmp", "b.tmp", "new/deep/a"]:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text("1")
        (tmp_path / "b.tmp").rename(tmp_path / "b")
        eventually(lambda: heard.update(watching.news(1)) or len(heard) >= 2)

    assert heard == {str(tmp_path / "new/deep/a"), str(tmp_path / "b")}


def test_sweeps_alone_do_where_there_are_no_events(tmp_path, monkeypatch, caplog):
    def refuse(_):
        raise OSError(errno.ENOSPC, "inotify watch limit reached")

    monkeypatch.setattr(lookout.Observer, "start", refuse)
    with Lookout(Folder(tmp_path)) as watching:
        (tmp_path / "a").write_text("1")
        assert str(tmp_path / "a") in eventually(lambda: watching.news(1))
    assert "only swept" in caplog.text


def test_a_writer_is_found_without_a_lease_too(tmp_path):
    with (tmp_path / "f").open("w"):
        assert writers._is_open_in_proc(tmp_path / "f")
    with (tmp_path / "f").open():
        assert not writers._is_open_in_proc(tmp_path / "f")


def test_temporary_hidden_and_special_files_are_left_alone(watch):
    (watch.root / ".sync").mkdir()
    for name in [
        ".a.csv",
        "~$a.csv",
        "a.csv~",
        "a.TMP",
        "a.tmp.csv",
        "a.csv.part",
        "Thumbs.db",
        ".sync/a.csv",
    ]:
        (watch.root / name).write_text("1")
    os.mkfifo(watch.root / "pipe")
    (watch.root / "loop").symlink_to(watch.root)
    (watch.root / "dangling").symlink_to("nowhere")
    assert not watch.sent()

    (watch.root / "a.csv.part").rename(watch.root / "#7.temp.particles.csv")
    assert watch.sent() == [("#7.temp.particles.csv", "1")]


def test_no_file_is_sent_twice(watch, tmp_path):
    file = watch.root / "a"
    file.write_text("1")
    assert watch.sent() == [("a", "1")]

    watch.restart()
    assert not watch.sent()
    file.touch()
    assert not watch.sent()
    watch.root.rename(tmp_path / "away")
    assert not watch.sent()
    shutil.copytree(tmp_path / "away", watch.root, copy_function=shutil.copy)  # new inodes and times
    assert not watch.sent()
    (watch.root / "done").mkdir()
    file.rename(watch.root / "done/b")
    assert not watch.sent()


def test_new_content_and_new_files_are_new_measurements(watch):
    file, ids = watch.root / "a", set()
    for text in "121":
        time.sleep(0.02)  # a tick of the file system's clock
        file.write_text(text)
        os.utime(file, (0, 0))  # as a copy that keeps its times does
        assert watch.sent() == [("a", text)]
        ids.add(watch.details[0]["id"])
    (watch.root / "b").write_text("1")

    assert watch.sent() == [("b", "1")]
    assert len(ids) == 3


def test_a_file_may_be_overwritten_or_deleted_while_the_agent_is_away(watch):
    for text in "12":
        (watch.root / "a").write_text(text)
        watch.collect()
    (watch.root / "a").unlink()

    assert watch.sent() == [("a", "1"), ("a", "2")]


def test_files_wait_their_turn_while_the_spool_is_full(watch, caplog):
    for second, name in enumerate("cba"):
        (watch.root / name).write_text(name * 1_200_000)
        os.utime(watch.root / name, (second, second))

    assert [name for name, _ in watch.sent()] == ["c", "b"]
    assert [name for name, _ in watch.sent()] == ["a"]
    assert "no room" in caplog.text
    (watch.root / "huge").write_bytes(bytes(4_000_000))
    assert "too large for the spool" in watch.sent()[0][1]


def test_a_companion_goes_with_its_file(watch):
    watch.restart(companions=(".stage.csv",))
    (watch.root / "a.tif").write_text("frames")
    with (watch.root / "a.stage.csv").open("w"):
        assert not watch.sent()
    watch.collect()

    assert len(watch.spool) == 1
    assert {file.name for file in watch.spool.oldest(0).folder.glob("a*")} == {"a.tif", "a.stage.csv"}


def test_names_give_the_context_and_a_misfit_is_still_measured(watch, caplog):
    watch.restart(pattern=Pattern("{lot}/W{wafer}_*.csv"), only=["*.csv"])
    (watch.root / "0012").mkdir()
    for second, name in enumerate(["0012/w07_a_b.CSV", os.fsdecode(b"caf\xe9.csv"), "notes.txt"]):
        (watch.root / name).write_text("1")
        os.utime(watch.root / name, (second, second))

    assert [name for name, _ in watch.sent()] == ["0012/w07_a_b.CSV", "caf?.csv"]
    named, misfit = watch.details
    assert (named["lot"], named["wafer"], named["measured_at"]) == ("0012", "07", "1970-01-01T00:00:00Z")
    assert "lot" not in misfit
    assert "does not fit" in caplog.text


def test_patterns():
    details = Pattern("{lot}_{wafer}({x_mm},{y_mm}).dat").details(PurePath("/in/1E5_NA(-1.5,40).dat"))

    assert (details["lot"], details["wafer"], dict(details["site"])) == (
        "1E5",
        "NA",
        {"x_mm": -1.5, "y_mm": 40},
    )
    for bad in ["{batch}.csv", "{lot}{lot}", "{x_mm}.csv", "*.csv", "(?P<lot>.*)"]:
        with pytest.raises(InputError, match="--pattern holds"):
            Pattern(bad)
