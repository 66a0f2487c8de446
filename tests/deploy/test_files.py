"""What cannot run in a test is given to its validator."""

import json
import re
import sys
import tomllib
from pathlib import Path, PurePosixPath

import pytest

from tests.deploy.site import program, run
from tests.system.rig import ROOT

DEPLOY = ROOT / "deploy"
MAX_EXPOSURE = 20  # of 100 on systemd's scale, where a plain service scores 96


@pytest.mark.parametrize("unit", sorted((DEPLOY / "systemd").iterdir()), ids=lambda unit: unit.name)
def test_systemd_accepts_the_unit_and_finds_it_confined(unit, tmp_path):
    analyze = program("systemd-analyze")
    for file in (DEPLOY / "systemd").iterdir():
        installed = file.read_text().replace("/opt/fabinspect/bin", str(Path(sys.executable).parent))
        (tmp_path / file.name).write_text(installed)

    assert run(analyze, "verify", "--recursive-errors=no", tmp_path / unit.name) == ""
    if unit.suffix == ".service":
        run(analyze, "security", "--offline=true", f"--threshold={MAX_EXPOSURE}", tmp_path / unit.name)


def test_compose_gives_each_service_the_files_that_its_settings_name(site):
    printed = run(program("docker-compose"), "-f", site.folder / "compose.yaml", "config", "--format", "json")
    project = json.loads(printed)
    services = project["services"]

    def given(service):
        mounts = services[service]["volumes"] + services[service]["secrets"]
        return {mount["target"] for mount in mounts}

    binds = [m["source"] for service in services.values() for m in service["volumes"] if m["type"] == "bind"]
    assert all(Path(file).is_file() for file in binds + [s["file"] for s in project["secrets"].values()])
    broker_files = re.findall(r" (/\S*\w)", (DEPLOY / "mosquitto/mosquitto.conf").read_text())
    assert set(broker_files) <= given("mosquitto")
    agent = (DEPLOY / "agent.toml").read_text()
    agent_files = {str(PurePosixPath("/etc/fabinspect", f)) for f in re.findall(r'"(secrets/.*?)"', agent)}
    assert agent_files | {tomllib.loads(agent)["state_dir"]} <= given("agent")
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert [port["target"] for port in ports if port.get("host_ip") != "127.0.0.1"] == [8883]


def test_the_dockerfile_is_well_formed_copies_what_the_wheel_needs_and_is_not_root():
    assert run(program("dockerfile-utils"), "lint", DEPLOY / "Dockerfile") == ""
    text = (DEPLOY / "Dockerfile").read_text()
    copied = {
        name for line in re.findall(r"^COPY (?!--)(.*) \S+$", text, re.MULTILINE) for name in line.split()
    }
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    packages = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]

    assert copied == {"pyproject.toml", project["project"]["readme"], *(Path(p).parts[0] for p in packages)}
    assert copied == set(
        re.findall(r"^!(.*)", (DEPLOY / "Dockerfile.dockerignore").read_text(), re.MULTILINE)
    )
    assert re.findall(r"^USER (\d+)", text, re.MULTILINE) == ["10001"]
