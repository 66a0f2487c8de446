import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from fabinspect import batch
from fabinspect.batch import Task, inspect_each
from fabinspect.bundle import locate
from fabinspect.errors import InputError
from fabinspect.offline import Model


@pytest.fixture
def tasks(tmp_path, monkeypatch):
    """Good and bad films and a missing file, of which all but the first go to workers."""
    monkeypatch.setattr(batch, "WORTH_WORKERS_S", 0)
    model, rng = Model("oxide-on-si"), np.random.default_rng(0)
    scans = [model.kind.demo.simulate(model.bundle, rng, faulty=bool(number % 2)) for number in range(6)]
    names = [model.kind.files.save(scan, tmp_path / str(i))["file"] for i, scan in enumerate(scans)]
    return [Task(tmp_path / name, {}) for name in [*names, "missing.csv"]]


def test_workers_give_the_same_outcomes_in_the_same_order(tasks):
    model = Model("oxide-on-si")

    alone, shared = (
        [(each.verdict, each.reason, each.findings) for each, _ in inspect_each(model, tasks, jobs)]
        for jobs in (1, 2)
    )

    assert shared == alone
    assert [verdict for verdict, *_ in shared] == ["pass", "fail"] * 3 + ["invalid"]


def test_a_pipe_from_the_shell_is_read_by_the_process_that_has_it(tasks):
    with subprocess.Popen(["cat", tasks[0].file], stdout=subprocess.PIPE) as cat:
        piped = Task(Path(f"/dev/fd/{cat.stdout.fileno()}"), {})
        *_, (outcome, _) = inspect_each(Model("oxide-on-si"), [*tasks, piped], jobs=2)

    assert outcome.verdict == "pass"


def test_no_result_comes_from_a_bundle_that_replaced_the_loaded_one(tasks, tmp_path):
    folder = shutil.copytree(locate("oxide-on-si"), tmp_path / "bundle")
    model = Model(folder)
    with (folder / "manifest.json").open("a") as manifest:
        manifest.write("\n")

    with pytest.raises(InputError, match="was replaced while it was in use"):
        list(inspect_each(model, tasks, jobs=2))
