"""A layout through Mosquitto and back."""

import json

import numpy as np

from fabinspect.inspectors.layout.geometry.strokes import write
from fabinspect.inspectors.layout.simulator import grating
from fabinspect.offline import Model
from tests.system.rig import fabinspect


def test_a_submitted_layout_gets_the_hotspots_that_inspect_gives(new_agent, tmp_path):
    file, cut = tmp_path / "grating.oas", tmp_path / "cut.oas"
    file.write_bytes(write(grating(np.random.default_rng(0), 5, size_nm=3000)[0], "TOP"))
    cut.write_bytes(file.read_bytes()[:100])
    agent = new_agent({"cad": "nil-risk"}).start()

    sent = fabinspect("send", agent.config, "cad", cut, file, "--layer", "1/0", "--json")

    refused, result = map(json.loads, sent.stdout.splitlines())
    assert (refused["verdict"], result["verdict"]) == ("invalid", "fail")
    assert len(result["findings"]["hotspots"]) == 5
    assert result["findings"] == Model("nil-risk").inspect(file).findings
