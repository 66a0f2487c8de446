import pytest

from fabinspect.cli.playing import Player
from fabinspect.errors import InputError
from fabinspect.service.config import Config


@pytest.mark.parametrize(
    ("model", "has_reference", "problem"),
    [
        ("die-to-die", False, "needs a reference"),
        ("bridge-scan", True, "takes no reference"),
        ("oxide-on-si", True, "--reference does not apply"),
    ],
)
def test_options_that_suit_no_file_are_refused_before_any_is_sent(tmp_path, model, has_reference, problem):
    file = tmp_path / "agent.toml"
    file.write_text(f'[tools.t]\nmodel = "{model}"')

    with pytest.raises(InputError, match=problem):
        Player(Config.read(file), "t", file if has_reference else None)
    assert Player(Config.read(file), "t", None if has_reference else file).bundle.manifest.name == model
