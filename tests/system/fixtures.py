"""Fixtures that start real processes and always end them."""

import pytest

from tests.system.rig import MOSQUITTO, Agent, Bystander, Mosquitto
from tests.toy import toy_bundle


@pytest.fixture
def start_broker(tmp_path):
    if MOSQUITTO is None:
        pytest.skip("needs Mosquitto")
    started = []

    def start(*settings):
        started.append(Mosquitto(tmp_path, *settings))
        return started[-1]

    yield start
    for broker in started:
        broker.stop()


@pytest.fixture
def broker(start_broker):
    return start_broker()


@pytest.fixture
def new_agent(tmp_path, request):
    """Makes agents, not yet started, on the `broker` fixture unless given another URL."""
    made = []

    def new(tools, url=None, **options):
        url = url or request.getfixturevalue("broker").url
        made.append(Agent(tmp_path / f"agent-{len(made)}", url, tools, **options))
        return made[-1]

    yield new
    for agent in made:
        agent.kill()
        print(agent.log if agent.process else "")


@pytest.fixture
def bystander(broker):
    client = Bystander(broker.port)
    yield client
    client.close()


@pytest.fixture
def toy(tmp_path):
    return toy_bundle(tmp_path / "toy")


@pytest.fixture
def toy_job(tmp_path):
    return toy_bundle(tmp_path / "toy-job", "toy-job")
