"""The `sh` and `toml` blocks of the two guides on training, run as written."""

import json
import shlex

import pytest

import fabinspect.cli
import fabinspect_training.cli
from fabinspect.service.config import Config
from tests.deploy.test_guides import blocks
from tests.labelling.desk import command
from tests.training.retraining.nitride import Nitride

APPS = {"fabinspect": fabinspect.cli.app, "fabinspect-train": fabinspect_training.cli.app}


def code(guide, language):
    return [block for its_language, block in blocks(guide, {}) if its_language == language]


def follow(block):
    """In this process, which spares each command its start. Returns what they printed."""
    printed = ""
    for line in block.splitlines():
        program, *arguments = shlex.split(line.partition(" || ")[0].partition(" > ")[0])
        done = command(APPS[program], *arguments)
        assert done.exit_code == (" || " in line), done.output
        printed += done.stdout
    return printed


@pytest.fixture
def process(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    return Nitride(tmp_path)


def test_train_on_your_data(process, tmp_path):
    for seed, name in enumerate(["train", "test"]):
        process.references(name, process.wafers(10, seed, drift=0.02)).parent.rename(name)
    process.recipe.write_text(*code("train-on-your-data.md", "toml"))

    for block in code("train-on-your-data.md", "sh"):
        follow(block)

    assert json.loads((tmp_path / "report/report.json").read_text())["contest"]["is_better"]


async def test_retrain(process, new_agent, broker, tmp_path):
    agent = new_agent({"se-01": tmp_path / "handbook"})
    agent.config = agent.config.rename(tmp_path / "agent.toml")
    agent.start()
    rows = ["id,layer_1_nm"]
    async with broker.client("se-01") as client:
        for spectrum, tem_nm in process.wafers(20, seed=1, drift=0.04):
            rows.append(f"{(await client.measure(spectrum)).id},{tem_nm}")
    (tmp_path / "tem.csv").write_text("\n".join(rows))
    *preparing, changing = code("retrain.md", "sh")

    candidate = "".join(map(follow, preparing)).partition("Bundle: ")[2].splitlines()[0]
    (tmp_path / "candidate").symlink_to(candidate)
    printed = follow(changing)

    assert "is served by se-01-" in printed
    assert printed.splitlines()[-1].startswith("se-01 is served by handbook")
    agent.config.write_text(agent.config.read_text() + "".join(code("retrain.md", "toml")))
    assert Config.read(agent.config).tool("se-01").retrain.recipe == process.recipe
