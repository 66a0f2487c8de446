import json

import pytest
from jsonschema import Draft202012Validator

from tests.system.rig import fabinspect

SMALLEST = {
    "id": "m-1",
    "angle_deg": 65,
    "wavelength_nm": [400, 401],
    "psi_deg": [30, 31],
    "delta_deg": [120, 119],
}


@pytest.fixture(scope="module")
def schemas(tmp_path_factory):
    folder = tmp_path_factory.mktemp("schemas")
    assert fabinspect("schemas", "--out", folder).returncode == 0
    written = {file.stem: json.loads(file.read_text()) for file in folder.iterdir()}
    for schema in written.values():
        Draft202012Validator.check_schema(schema)
    return {name: Draft202012Validator(schema) for name, schema in written.items()}


def test_a_tools_messages_are_told_from_wrong_ones(schemas):
    film = schemas["measurement-film"]

    assert film.is_valid(SMALLEST)
    assert film.is_valid({"id": "m-1", "fault": "the lamp is out"})
    assert schemas["measurement-ars"].is_valid({"id": "s-1", "part": 0})
    assert not any(
        map(film.is_valid, [SMALLEST | {"psi": [1]}, SMALLEST | {"site": {"x_mm": 1}}, {"id": "m-1"}])
    )


def test_all_that_a_real_agent_says_fits_its_schema(schemas, new_agent, bystander, toy):
    new_agent({"t": toy}).start()
    bystander.send("t", {"id": "steered", "part": 0})
    bystander.send("t", {"id": "bad", "lot": "A", "value": 500, "die": {"x": 1, "y": 2}})
    bystander.wait("open_alarms", count=2)

    for topic in ("result", "command", "progress", "status", "alarm", "open_alarms", "hold", "holds"):
        bystander.wait(topic)
        for message in bystander.heard(topic):
            schemas[topic].validate(message)
