"""A goniometer steered through Mosquitto."""

import asyncio
import json

import tifffile

from fabinspect.inspectors.ars.tool.goniometer import SimulatedGoniometer, steer
from fabinspect.inspectors.ars.tool.motion import Motion
from tests.inspectors.ars.scans import image, scan
from tests.system.rig import fabinspect


def test_send_gives_the_offline_answer_and_a_stuck_arm_raises_an_alarm(new_agent, bystander, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", image(0))
    agent = new_agent({"ars-01": "zno-nanograss"}).start()

    sent = fabinspect("send", agent.config, "ars-01", tmp_path / "a.tif", "--json")

    assert sent.returncode == 0
    assert json.loads(sent.stdout)["findings"] == scan(image(0)).findings

    bystander.send("ars-01", {"id": "stuck", "part": 0})
    command = bystander.wait("command", id="stuck")
    points = {
        "positions_deg": [[45, 0]] * command["report_points"],
        "intensity": [0.1] * command["report_points"],
    }
    bystander.send("ars-01", {"id": "stuck", "part": 1, **points})

    assert bystander.wait("result", id="stuck")["verdict"] == "incomplete"
    assert bystander.wait("alarm", "ars-01")["alarm_id"]


async def test_a_scan_goes_on_when_the_agent_is_killed_in_the_middle(new_agent, broker):
    agent, path_deg = new_agent({"ars-01": "zno-nanograss"}), []

    class Arm(SimulatedGoniometer):
        def queue(self, positions_deg, *, sweep):
            super().queue(positions_deg, sweep=sweep)
            path_deg.extend(positions_deg)
            if len(path_deg) == 2 * len(positions_deg):
                agent.kill()
                agent.start()

    await asyncio.to_thread(agent.start)
    async with broker.client("ars-01") as client:
        result = await client.play(steer(Arm(image(20), Motion())))

    assert result.findings == scan(image(20)).findings
    assert path_deg[:-1] == result.findings["positions_deg"]  # no step was made twice
