"""The `manifest.json` of a bundle."""

from typing import Annotated, Any

from pydantic import StringConstraints

from fabinspect.strict import Strict

FORMAT = 1
MANIFEST_FILE = "manifest.json"
ARRAYS_FILE = "arrays.npz"
SELF_TEST_FILE = "self_test.npz"  # "<network>/<tensor>": one input of each network, and its output

FileName = Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*$")]


class Provenance(Strict):
    fabinspect: str
    seed: int
    data_sha256: str | None  # of the labels file; none when built from simulation alone
    sample_sha256: list[str]  # of each file trained on, so that qualification can notice them


class Manifest(Strict):
    format: int
    name: str
    kind: str
    settings: dict[str, Any]  # the kind's axes, units and thresholds
    provenance: Provenance
    files: dict[FileName, str]  # the SHA-256 of every other file
