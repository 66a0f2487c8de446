"""Which files are taken, with no broker and on a clock that the test moves."""

import os
import shutil
import time
from pathlib import PurePath
from types import SimpleNamespace

import pytest

from fabinspect.client import Spool
from fabinspect.client.watch import folder as folder_module
from fabinspect.client.watch import writers
from fabinspect.client.watch.collector import Collector, play_copy
from fabinspect.client.watch.folder import Folder
from fabinspect.client.watch.names import Pattern
from fabinspect.errors import InputError

SETTLE_S = 5


class Watch:
    def __init__(self, root, spool):
        self.root, self.spool, self.now = root, spool, 0
        self.restart()

    def restart(self, **options):
        self.folder = Folder(self.root, SETTLE_S)
        self.collector = Collector(self.folder, self.spool, {}, **options)

    def collect(self, seconds=SETTLE_S + 1):
        for passed in (0, seconds):
            self.now += passed
            self.folder.look()
            self.collector.collect()

    def sent(self, seconds=SETTLE_S + 1):
        """The name and text of each file that is taken in that time."""
        self.collect(seconds)
        self.details, files = [], []
        while entry := self.spool.oldest(0):
            self.details.append(entry.details)
            try:
                [text] = play_copy(entry, lambda path: [path.read_text()])
            except InputError as error:
                text = str(error)
            files.append((entry.details["id"].rpartition("@")[0], text))
            self.spool.remove(entry)
        return files


@pytest.fixture
def watch(tmp_path, monkeypatch):
    (tmp_path / "in").mkdir()
    with Spool(tmp_path / "spool", max_gb=0.003) as spool:
        watching = Watch(tmp_path / "in", spool)
        monkeypatch.setattr(folder_module, "time", SimpleNamespace(monotonic=lambda: watching.now))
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
        (watch.root / name).write_text(name * 900_000)
        os.utime(watch.root / name, (second, second))

    assert [name for name, _ in watch.sent()] == ["c", "b"]
    assert [name for name, _ in watch.sent()] == ["a"]
    assert "no room" in caplog.text
    (watch.root / "huge").write_bytes(bytes(4_000_000))
    assert "too large for the spool" in watch.sent()[0][1]


def test_a_companion_goes_with_its_file(watch):
    watch.restart(companions=[".stage.csv"])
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
