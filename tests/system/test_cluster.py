"""`--cluster`, with a real Dask scheduler and two worker processes on loopback."""

import json

import numpy as np
import pytest
from distributed import LocalCluster

import fabinspect.cli
from fabinspect.bundle import Bundle
from fabinspect.errors import InputError
from fabinspect.inspectors.layout.geometry.strokes import write
from fabinspect.inspectors.layout.simulator import grating
from fabinspect_training import cli
from tests.labelling.desk import command
from tests.training.retraining.nitride import RECIPE, Nitride

LOOPBACK = "127.0.0.1"
ARS = """
kind = "ars"
limits.max_vacancy_percent = 10
simulation = { levels_percent = [0, 40], images_per_level = 5 }
"""


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host=LOOPBACK,
        dashboard_address=f"{LOOPBACK}:0",
        worker_dashboard_address=f"{LOOPBACK}:0",
        scheduler_kwargs={"dashboard": False},
    ) as cluster:
        yield cluster


def here_and_there(cluster, run):
    """What `run` gives on one core, and on the cluster, where both workers must have had work."""

    def tasks_done():
        with cluster.get_client() as client:
            return np.array(list(client.run(lambda dask_worker: dask_worker.state.executed_count).values()))

    here, before = run("--jobs", 1), tasks_done()
    there = run("--cluster", cluster.scheduler_address)
    assert (tasks_done() > before).all()
    return here, there


def built(recipe, text, *arguments):
    recipe.write_text(text)

    def build(*where):
        command(cli.app, "build", recipe, *arguments, "--out", recipe.with_name("model"), *where)
        return Bundle(recipe.with_name("model")).manifest

    return build


def test_simulation_gives_the_same_bundle(cluster, tmp_path):
    here, there = here_and_there(cluster, built(tmp_path / "recipe.toml", ARS))
    assert here == there


def test_cross_validation_gives_the_same_bundle(cluster, tmp_path):
    process = Nitride(tmp_path)
    labels = process.references("tem", process.wafers(12, seed=1))
    text = (
        'method = "paper"\npaper = { copies = 2, folds = 4, outliers = { simulations = 20, copies = 2 } }'
        + RECIPE
    )
    here, there = here_and_there(cluster, built(tmp_path / "paper.toml", text, "--data", labels))
    assert here == there


def test_layout_tiles_give_the_same_findings(cluster, tmp_path):
    strokes, faults = grating(np.random.default_rng(0), 8, size_nm=6000)
    (tmp_path / "chip.gds").write_bytes(write(strokes, "TOP"))

    def inspect(*where):
        printed = command(fabinspect.cli.app, "inspect", "nil-risk", tmp_path / "chip.gds", "--json", *where)
        return json.loads(printed.stdout)["findings"]

    here, there = here_and_there(cluster, inspect)
    assert here == there
    assert len(here["hotspots"]) >= len(faults)


def test_a_wrong_address_is_named():
    with pytest.raises(InputError, match="no Dask scheduler answers at nonsense://"):
        command(cli.app, "build", "recipe.toml", "--out", "model", "--cluster", f"nonsense://{LOOPBACK}")
