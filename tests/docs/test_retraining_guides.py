"""The `sh` and `toml` blocks of the guides on recipes and training, run as written."""

import json
import re
import shlex
import tomllib

import pytest

import fabinspect.cli
import fabinspect_training.cli
from fabinspect.inspectors.film import files
from fabinspect.service.config import Config
from fabinspect_training.trainers import builder
from tests.deploy.test_guides import blocks
from tests.labelling.desk import command, spectrum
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


def test_write_a_recipe(process, tmp_path):
    """On a nitride whose index is 0.1 above the handbook's."""
    for name, nm in [("good", 60), ("thick", 70)]:
        files.save([spectrum(process.handbook, nm, drift=0.1)], tmp_path / name)
    recipe, fitted, *other_kinds = code("write-a-recipe.md", "toml")
    trying, checking = code("write-a-recipe.md", "sh")

    process.recipe.write_text(recipe)
    assert re.search("^review +good.csv", follow(trying), re.MULTILINE)
    assert (tmp_path / "report/index.html").is_file()
    process.recipe.write_text(recipe + fitted)
    found = re.findall(r"^(\w+) +\w+.csv +thickness_nm ([\d.]+)", follow(checking), re.MULTILINE)

    assert [(verdict, round(float(nm))) for verdict, nm in found] == [("pass", 60), ("fail", 70)]
    others = map(tomllib.loads, other_kinds)
    kinds = [builder(keys["kind"]).RECIPE.model_validate(keys).kind for keys in others]
    assert kinds == ["ars", "frames", "frames", "layout"]


def test_train_on_your_data(process, tmp_path):
    for seed, name in enumerate(["train", "test"]):
        process.references(name, process.wafers(10, seed, drift=0.02)).parent.rename(name)
    process.recipe.write_text(code("write-a-recipe.md", "toml")[0])

    for block in code("train-on-your-data.md", "sh"):
        follow(block)

    assert json.loads((tmp_path / "report/report.json").read_text())["contest"]["is_better"]


async def test_retrain(process, new_agent, broker, tmp_path):
    agent = new_agent({"se-01": tmp_path / "handbook"})
    agent.config = agent.config.rename(tmp_path / "agent.toml")
    agent.start()
    rows = ["id,layer_1_nm"]
    async with broker.client("se-01") as client:
        for reading, tem_nm in process.wafers(20, seed=1, drift=0.04):
            rows.append(f"{(await client.measure(reading)).id},{tem_nm}")
    (tmp_path / "tem.csv").write_text("\n".join(rows))
    *preparing, changing = code("retrain.md", "sh")

    candidate = "".join(map(follow, preparing)).partition("Bundle: ")[2].splitlines()[0]
    (tmp_path / "candidate").symlink_to(candidate)
    printed = follow(changing)

    assert "is served by se-01-" in printed
    assert printed.splitlines()[-1].startswith("se-01 is served by handbook")
    agent.config.write_text(agent.config.read_text() + "".join(code("retrain.md", "toml")))
    assert Config.read(agent.config).tool("se-01").retrain.recipe == process.recipe
