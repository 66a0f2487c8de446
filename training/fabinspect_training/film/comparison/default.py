"""The default method as users run it: built into a bundle, then shown files."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from fabinspect.bundle.manifest import Provenance
from fabinspect.errors import InputError
from fabinspect.inspection import Outcome
from fabinspect.offline import Model
from fabinspect.progress import track
from fabinspect_training.draft import write_bundle
from fabinspect_training.film.build import build
from fabinspect_training.film.recipe import FilmRecipe
from fabinspect_training.labels import Sample


def default_outcomes(
    recipe: FilmRecipe, references: Sequence[Sample], tests: Sequence[Sample]
) -> list[Outcome]:
    """Each has thicknesses, whatever its verdict, so that no method is spared its hardest spectra."""
    recipe = recipe.model_copy(update={"method": "physical"})
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "bundle")
        provenance = Provenance(fabinspect="", seed=recipe.seed, data_sha256=None, sample_sha256=[])
        write_bundle(build(recipe, references), folder, kind=recipe.kind, recipe=b"", provenance=provenance)
        model = Model(folder)
    outcomes = [model.inspect(sample.file) for sample in track(tests, "Inspecting")]
    for sample, outcome in zip(tests, outcomes, strict=True):
        if "thickness_nm" not in outcome.findings:
            raise InputError(f"{sample.where}: {outcome.reason}")
    return outcomes
