"""A finished model in memory, and writing it as a bundle."""

import hashlib
import io
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from pydantic import BaseModel

from fabinspect.bundle import Bundle
from fabinspect.bundle.manifest import (
    ARRAYS_FILE,
    FORMAT,
    MANIFEST_FILE,
    SELF_TEST_FILE,
    Manifest,
    Provenance,
)
from fabinspect.bundle.network import Network
from fabinspect.durable import write_durably
from fabinspect.errors import InputError
from fabinspect.inspectors import kind_named
from fabinspect.offline import Model

RECIPE_FILE = "recipe.toml"


@dataclass(frozen=True)
class Graph:
    model: onnx.ModelProto
    example: Sequence[NDArray[Any]]  # small, realistic inputs in order, which become its self-test

    def network(self) -> Network:
        return Network(self.model.SerializeToString(), "cpu")


@dataclass(frozen=True)
class Draft:
    settings: BaseModel
    graphs: Mapping[str, Graph]  # the main one is named "model"
    card: str  # Markdown: what it measures, what it was built from, its limits
    arrays: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    notes: Sequence[str] = ()  # what the user must be told, such as a reference that was left out


def check_destination(out: Path) -> None:
    replaceable = out.is_dir() and (_is_a_bundle(out) or not any(out.iterdir()))
    if out.exists() and not replaceable:
        raise InputError(f"{out} exists and is not a bundle: choose another --out")


def write_bundle(draft: Draft, out: Path, *, kind: str, recipe: bytes, provenance: Provenance) -> Bundle:
    """Build beside `out` and rename, so that an interrupted build leaves no half bundle."""
    out = out.resolve()
    check_destination(out)
    card = "\n\n".join([f"# {out.name}", draft.card.strip(), *draft.notes]) + "\n"
    files = {
        **{f"{name}.onnx": graph.model.SerializeToString() for name, graph in draft.graphs.items()},
        ARRAYS_FILE: _npz(draft.arrays),
        SELF_TEST_FILE: _npz(_self_test(draft.graphs)),
        RECIPE_FILE: recipe,
        "README.md": card.encode(),
    }
    manifest = Manifest(
        format=FORMAT,
        name=out.name,
        kind=kind,
        settings=draft.settings.model_dump(mode="json", by_alias=True),
        provenance=provenance,
        files={name: hashlib.sha256(content).hexdigest() for name, content in files.items()},
    )
    files[MANIFEST_FILE] = manifest.model_dump_json(indent=1).encode() + b"\n"
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".building-", dir=out.parent) as scratch:
        staged = Path(scratch, "new")
        write_durably(staged, files)
        kind_named(kind).load(Bundle(staged, "cpu"))
        if out.exists():
            _replace(out, staged, aside=Path(scratch, "old"))
        else:
            staged.rename(out)
    return Bundle(out)


def try_out(draft: Draft, kind: str) -> Model:
    """The draft as users would run it, with no folder left behind."""
    provenance = Provenance(fabinspect="", seed=0, data_sha256=None, sample_sha256=[])
    with tempfile.TemporaryDirectory() as scratch:
        bundle = write_bundle(draft, Path(scratch, "draft"), kind=kind, recipe=b"", provenance=provenance)
        return Model(bundle.folder)


def _replace(old: Path, new: Path, aside: Path) -> None:
    """Whatever else the user keeps in the folder, such as a report, stays with it."""
    replaced = {path.name for path in (*new.iterdir(), *old.glob("*.onnx"))}
    shutil.copytree(
        old, new, symlinks=True, ignore=lambda at, _: replaced if Path(at) == old else (), dirs_exist_ok=True
    )
    try:
        old.rename(aside)
        new.rename(old)
    finally:
        if not old.exists():  # interrupted between the two
            aside.rename(old)


def _is_a_bundle(folder: Path) -> bool:
    """Other programs also keep a manifest.json. A damaged bundle counts, since a build is its cure."""
    manifest = folder / MANIFEST_FILE
    return manifest.is_file() and (
        (folder / SELF_TEST_FILE).exists() or b'"fabinspect":' in manifest.read_bytes()
    )


def _self_test(graphs: Mapping[str, Graph]) -> dict[str, NDArray[Any]]:
    tensors = {}
    for name, graph in graphs.items():
        network = graph.network()
        values = [*graph.example, *network(*graph.example)]
        for tensor, value in zip(network.inputs + network.outputs, values, strict=True):
            tensors[f"{name}/{tensor}"] = value
    return tensors


def _npz(arrays: Mapping[str, NDArray[Any]]) -> bytes:
    buffer = io.BytesIO()
    np.savez_compressed(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()
