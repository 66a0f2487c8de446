"""From a recipe file to a bundle folder."""

from pathlib import Path

from fabinspect.bundle import Bundle
from fabinspect.errors import located
from fabinspect.progress import stderr
from fabinspect.strict import parse_toml, read_toml
from fabinspect_training.draft import check_destination, write_bundle
from fabinspect_training.labels import read_labels
from fabinspect_training.provenance import provenance
from fabinspect_training.trainers import builder


def build_bundle(
    recipe_path: Path, out: Path, labels: Path | None = None, more_labels: Path | None = None
) -> Bundle:
    check_destination(out)
    kind = parse_toml(recipe_path).get("kind")
    with located(recipe_path):
        trainer = builder(kind)
    recipe_text = recipe_path.read_bytes()
    recipe = read_toml(trainer.RECIPE, recipe_path)
    listings = [listing for listing in (labels, more_labels) if listing]
    samples = [sample for listing in listings for sample in read_labels(listing)]
    draft = trainer.build(recipe, samples)
    for note in draft.notes:
        stderr.print(note)
    origin = provenance(recipe.seed, listings, samples)
    return write_bundle(draft, out, kind=recipe.kind, recipe=recipe_text, provenance=origin)
