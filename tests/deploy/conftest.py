import pytest

from tests.deploy.site import Site


@pytest.fixture
def site(tmp_path):
    deployed = Site(tmp_path / "deploy")
    yield deployed
    deployed.close()
