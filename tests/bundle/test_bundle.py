import hashlib
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from fabinspect.bundle import Bundle, locate, network, shipped_names
from fabinspect.errors import InputError


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(locate("oxide-on-si"), tmp_path / "copy")


def rewrite_manifest(folder, change):
    manifest = json.loads((folder / "manifest.json").read_text())
    change(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))


@pytest.mark.parametrize("name", ["model.onnx", "arrays.npz", "manifest.json"])
def test_a_cut_or_missing_file_is_named(copy, name):
    (copy / name).write_bytes((copy / name).read_bytes()[:-20])
    with pytest.raises(InputError, match=f"damaged: {name}"):
        Bundle(copy)
    (copy / name).unlink()
    with pytest.raises(InputError, match=f"damaged: {name}"):
        Bundle(copy)


def test_a_model_that_gives_other_answers_here_is_refused(copy):
    outputs = {f"model/{name}" for name in Bundle(copy).network().outputs}
    tensors = dict(np.load(copy / "self_test.npz"))
    np.savez(copy / "self_test.npz", **{k: v * 1.01 if k in outputs else v for k, v in tensors.items()})
    digest = hashlib.sha256((copy / "self_test.npz").read_bytes()).hexdigest()
    rewrite_manifest(copy, lambda manifest: manifest["files"].update({"self_test.npz": digest}))
    with pytest.raises(InputError, match="fails its self-test"):
        Bundle(copy).network()


def test_a_newer_format_and_a_file_outside_the_folder_are_refused(copy):
    rewrite_manifest(copy, lambda manifest: manifest["files"].update({"../secret": "0"}))
    with pytest.raises(InputError, match="not a fabinspect manifest"):
        Bundle(copy)
    rewrite_manifest(copy, lambda manifest: manifest.update(format=99))
    with pytest.raises(InputError, match=r"format 99.*upgrade"):
        Bundle(copy)


def test_demanding_cuda_where_there_is_none_is_an_error_and_not_a_fallback(copy, monkeypatch):
    monkeypatch.setattr(network, "_cuda_is_present", lambda: False)
    assert Bundle(copy).network().provider == "CPUExecutionProvider"
    with pytest.raises(InputError, match="CUDA was demanded"):
        Bundle(copy, "cuda").network()


def test_telemetry_is_off_before_the_runtime_is_imported():
    code = (
        "import os, sys; os.environ.pop('ORT_DISABLE_TELEMETRY'); import fabinspect.bundle; "
        "print(os.environ['ORT_DISABLE_TELEMETRY'], 'onnxruntime' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["1", "False"]


def test_the_shipped_bundles_are_whole_and_small():
    bundles = [Bundle(locate(name)) for name in shipped_names()]
    assert [bundle.manifest.name for bundle in bundles] == shipped_names()
    assert sum(len(content) for bundle in bundles for content in bundle.files.values()) < 15e6
