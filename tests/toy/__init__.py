"""A small kind of tool that takes every turn a dialogue can: it adds up numbers, and fails above 100."""

import json
from hashlib import sha256

from fabinspect.inspectors import KINDS, Kind

KINDS["toy"] = Kind("tests.toy")
KINDS["toy-job"] = Kind("tests.toy", isolated=True)


def toy_bundle(folder, kind="toy", limit=100):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "README.md").write_bytes(b"toy")
    manifest = {
        "format": 1,
        "name": folder.name,
        "kind": kind,
        "settings": {"limit": limit},
        "provenance": {"fabinspect": "0", "seed": 0, "data_sha256": None, "sample_sha256": []},
        "files": {"README.md": sha256(b"toy").hexdigest()},
    }
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return folder
