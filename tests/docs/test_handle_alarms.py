"""Follows docs/guides/handle-alarms.md on a running agent."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.console.films import MODEL, film
from tests.system.rig import ROOT, eventually

GUIDE = (ROOT / "docs/guides/handle-alarms.md").read_text()


def test_an_alarm_and_its_hold_are_taken_to_their_end(new_agent, bystander, monkeypatch):
    agent = new_agent({"se-01": MODEL}).start()
    bystander.ask("se-01", {"id": "a", "lot": "0012", "wafer": "07", **film(120)})
    bystander.ask("se-01", {"id": "b", "lot": "0013", "wafer": "01", **film(100)})
    eventually(lambda: agent.http.get("/api/charts").json()["charts"])
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    script = "".join(re.findall("```sh\n(.*?)```", GUIDE, re.DOTALL))

    run = subprocess.run(["sh", "-ec", script], cwd=agent.config.parent, capture_output=True, text=True)

    assert run.returncode == 0, run.stderr
    assert [entry["action"] for entry in reversed(agent.http.get("/api/audit").json()["entries"])][-6:] == [
        "acknowledged",
        "shelved",
        "cleared",
        "released lot 0012",
        "held lot 0013",
        "restarted the baseline of thickness_nm",
    ]
    assert "collecting a baseline" in run.stdout
    assert '"a","se-01","film","0012","07","fail"' in (agent.config.parent / "0012.csv").read_text()
