import pytest

from fabinspect.errors import InputError
from fabinspect_training.draft import check_destination


def test_a_build_replaces_a_bundle_and_no_other_folder(toy, tmp_path):
    check_destination(toy)
    (tmp_path / "manifest.json").write_text('{"name": "a web app"}')
    with pytest.raises(InputError, match="not a bundle"):
        check_destination(tmp_path)
