"""The default method as users run it: built into a bundle, then shown files."""

from collections.abc import Sequence

from fabinspect.errors import InputError
from fabinspect.inspection import Outcome
from fabinspect.progress import track
from fabinspect_training.draft import try_out
from fabinspect_training.film.build import build
from fabinspect_training.film.recipe import FilmRecipe
from fabinspect_training.labels import Sample


def default_outcomes(
    recipe: FilmRecipe, references: Sequence[Sample], tests: Sequence[Sample]
) -> list[Outcome]:
    """Each has thicknesses, whatever its verdict, so that no method is spared its hardest spectra."""
    recipe = recipe.model_copy(update={"method": "physical"})
    model = try_out(build(recipe, references), recipe.kind)
    outcomes = [model.inspect(sample.file) for sample in track(tests, "Inspecting")]
    for sample, outcome in zip(tests, outcomes, strict=True):
        if "thickness_nm" not in outcome.findings:
            raise InputError(f"{sample.where}: {outcome.reason}")
    return outcomes
