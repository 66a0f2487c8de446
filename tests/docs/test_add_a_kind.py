"""Follows docs/guides/add-a-kind.md in a copy of the source."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.system.rig import ROOT, fabinspect

GUIDE = (ROOT / "docs/guides/add-a-kind.md").read_text()
FILE_THEN_BLOCK = re.compile(
    r"`([\w/]+\.(?:py|toml|csv))`[^`]*(?:`[\w-]+`[^`]*)*```(?:python|toml|csv)\n(.*?)```", re.DOTALL
)


def block(language):
    return re.search(f"```{language}\n(.*?)```", GUIDE, re.DOTALL)[1]


def test_a_fifth_kind_is_inspected_and_served(tmp_path, monkeypatch, new_agent):
    for root in ("agent", "training"):
        shutil.copytree(ROOT / root, tmp_path / root, ignore=shutil.ignore_patterns("__pycache__"))
    for name, content in FILE_THEN_BLOCK.findall(GUIDE):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content)
    registry = tmp_path / "agent/fabinspect/inspectors/__init__.py"
    registry.write_text(registry.read_text().replace("KINDS = {", "KINDS = {" + block("text")))
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path / 'agent'}{os.pathsep}{tmp_path / 'training'}")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)

    run = subprocess.run(["sh", "-ec", block("sh")], cwd=tmp_path, capture_output=True, text=True)

    assert (run.returncode, "131 ohm is over the limit of 120" in run.stdout) == (1, True), run.stderr
    assert list((tmp_path / "report").glob("*.png"))
    agent = new_agent({"rs-01": tmp_path / "probe-120"}).start()
    sent = json.loads(fabinspect("send", agent.config, "rs-01", tmp_path / "wafer.csv", "--json").stdout)
    assert (sent["verdict"], sent["findings"]) == ("fail", {"sheet_ohm": [101.5, 131.0]})
