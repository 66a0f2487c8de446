from pathlib import Path

import pytest

from fabinspect.bundle import Bundle
from fabinspect_training.building import build_bundle
from tests.training.retraining.nitride import RECIPE


@pytest.mark.parametrize("renames_allowed", [0, 1])
def test_an_interrupted_build_harms_no_bundle_and_leaves_no_half(tmp_path, monkeypatch, renames_allowed):
    recipe, out = tmp_path / "recipe.toml", tmp_path / "model"
    recipe.write_text(RECIPE)
    first = build_bundle(recipe, out)
    (out / "notes.txt").write_text("signed off")
    recipe.write_text(RECIPE.replace("[54, 66]", "[55, 65]"))
    rename, calls = Path.rename, iter(range(100))

    def interrupted(source, target):
        if next(calls) == renames_allowed:
            raise KeyboardInterrupt
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        build_bundle(recipe, out)

    assert Bundle(out).sha256 == first.sha256
    assert sorted(tmp_path.iterdir()) == [out, recipe]
    assert build_bundle(recipe, out).sha256 != first.sha256
    assert (out / "notes.txt").read_text() == "signed off"
