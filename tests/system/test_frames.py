"""Camera frames through Mosquitto and back."""

import json

import numpy as np

from fabinspect.inspectors.frames.files import save
from fabinspect.inspectors.frames.simulator.dies import random_pair
from fabinspect.inspectors.frames.simulator.wafer import Bridge
from fabinspect.offline import Model
from tests.inspectors.frames.scans import simulate
from tests.system.rig import fabinspect


def test_scans_and_pairs_get_the_findings_that_inspect_gives(new_agent, tmp_path):
    frames = simulate([Bridge(330, 90, "parallel", 44)], frames=10)
    scan = tmp_path / save(frames, tmp_path / "scan")["file"]
    gap = tmp_path / save(frames[:2] + frames[3:], tmp_path / "gap")["file"]
    pair = save([random_pair(np.random.default_rng(0), 256, defects=2)[0]], tmp_path / "die")
    die, reference = tmp_path / pair["file"], str(tmp_path / pair["reference"])
    agent = new_agent({"cam": "bridge-scan", "sem": "die-to-die"}).start()

    scans = fabinspect("send", agent.config, "cam", gap, scan, "--json")
    pairs = fabinspect("send", agent.config, "sem", die, "--reference", reference, "--json")

    broken, scanned, compared = map(json.loads, (scans.stdout + pairs.stdout).splitlines())
    assert [each["verdict"] for each in (broken, scanned, compared)] == ["invalid", "fail", "fail"]
    assert "a frame is missing" in broken["reason"]
    assert scanned["findings"] == Model("bridge-scan").inspect(scan).findings
    assert compared["findings"] == Model("die-to-die").inspect(die, {"reference": reference}).findings
