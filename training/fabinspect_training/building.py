"""From a recipe file to a bundle folder."""

import hashlib
from importlib.metadata import version
from pathlib import Path

from fabinspect.bundle import Bundle
from fabinspect.bundle.manifest import Provenance
from fabinspect.errors import InputError
from fabinspect.progress import stderr
from fabinspect.strict import parse_toml, read_toml
from fabinspect_training.draft import check_destination, write_bundle
from fabinspect_training.labels import read_labels
from fabinspect_training.trainers import builder


def build_bundle(recipe_path: Path, out: Path, labels: Path | None = None) -> Bundle:
    check_destination(out)
    kind = parse_toml(recipe_path).get("kind")
    try:
        trainer = builder(kind)
    except InputError as error:
        raise InputError(f"{recipe_path}: {error}") from None
    recipe_text = recipe_path.read_bytes()
    recipe = read_toml(trainer.RECIPE, recipe_path)
    samples = read_labels(labels) if labels else []
    draft = trainer.build(recipe, samples)
    for note in draft.notes:
        stderr.print(note)
    provenance = Provenance(
        fabinspect=version("fabinspect"),
        seed=recipe.seed,
        data_sha256=file_sha256(labels) if labels else None,
        sample_sha256=sorted({file_sha256(sample.file) for sample in samples}),
    )
    return write_bundle(draft, out, kind=recipe.kind, recipe=recipe_text, provenance=provenance)


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
