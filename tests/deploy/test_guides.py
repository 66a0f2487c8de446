"""The guides' `sh` and `python` blocks, run as written but for their ports."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile

from fabinspect.bundle import Bundle, locate
from fabinspect.inspectors import KINDS
from fabinspect.inspectors.ars.simulator.nanograss import Nanograss
from fabinspect.inspectors.ars.simulator.scatter import simulate
from tests.deploy.site import run
from tests.system.rig import PATIENCE_S, ROOT

ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
INTERPRETERS = {"sh": ["bash", "-ec"], "python": [sys.executable, "-c"]}


def blocks(guide, ports):
    text = (ROOT / "docs/guides" / guide).read_text()
    for written, real in ports.items():
        text = text.replace(written, str(real))
    return re.findall(r"^```(\w+)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def output_of(language, code, folder):
    command, options = [*INTERPRETERS[language], code], {"cwd": folder, "env": ENVIRONMENT}
    if "fabinspect watch" not in code:
        return run(*command, timeout=PATIENCE_S, **options)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, process_group=0, **options) as watch:
        try:
            return watch.stdout.readline()
        finally:
            os.killpg(watch.pid, signal.SIGKILL)


@pytest.fixture
def folder(tmp_path):
    """With the files that the guides assume, all of good samples."""
    rng = np.random.default_rng(0)
    film = KINDS["film"].demo.simulate(Bundle(locate("oxide-on-si")), rng, faulty=False)
    KINDS["film"].files.save(film, tmp_path / "spectrum")
    frames = KINDS["frames"].demo.simulate(Bundle(locate("bridge-scan")), rng, faulty=False)
    tifffile.imwrite(tmp_path / "scan.tif", np.stack([frame.image for frame in frames]))
    tifffile.imwrite(tmp_path / "scatter.tif", simulate(Nanograss(), 0, rng))
    return tmp_path


def test_connect_a_tool(new_agent, broker, folder):
    (_, settings), *examples = blocks("connect-a-tool.md", {"1883": broker.port})
    agent = new_agent({})
    agent.config = folder / "agent.toml"
    agent.config.write_text(f"{settings}\n[http]\nport = {agent.port}")
    agent.start()

    *verdicts, by_hand = [output_of(language, code, folder) for language, code in examples]

    assert [verdict.split()[0] for verdict in verdicts] == ["pass"] * 5
    assert '"id":"m-1"' in by_hand


def test_deploy(site, folder):
    secrets, *later = [
        code for language, code in blocks("deploy.md", {"8080": site.agent.port}) if language == "sh"
    ]
    output_of("sh", secrets, folder)
    site.start_broker()
    site.agent.start()

    checked, _ = [output_of("sh", code, folder) for code in later]

    assert checked.split()[:2] == ["ready", "pass"]
    assert (folder / "backups/monday/journal.sqlite").is_file()


def test_the_install_lines_leave_every_file_that_the_units_and_their_settings_name(site, tmp_path):
    consoles = "".join(code for language, code in blocks("deploy.md", {}) if language == "console")
    lines = "\n".join(re.findall(r"^# ((?:install|echo) .*)", consoles, re.MULTILINE))
    etc = tmp_path / "etc"
    for folder in ("mosquitto", "systemd/system"):
        (etc / folder).mkdir(parents=True)

    output_of("sh", re.sub(r" -g \w+", "", lines).replace("/etc/", f"{etc}/"), site.folder)

    shipped = [*(ROOT / "deploy/systemd").iterdir(), ROOT / "deploy/mosquitto/mosquitto.conf"]
    named = re.findall(r"/etc/(\S+)", "".join(file.read_text() for file in shipped).replace("%i", "se-01"))
    for settings in (etc / "fabinspect").glob("*.toml"):
        named += [f"fabinspect/{name}" for name in re.findall(r'"(secrets/.*?)"', settings.read_text())]
    assert "fabinspect/secrets/tools/se-01" in named
    assert [name for name in named if not (etc / name).is_file()] == []
