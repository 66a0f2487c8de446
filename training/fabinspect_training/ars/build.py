"""Building an ARS bundle."""

from collections.abc import Sequence

from fabinspect_training.ars.adaptive import model as adaptive
from fabinspect_training.ars.examples import gather
from fabinspect_training.ars.recipe import ArsRecipe
from fabinspect_training.draft import Draft
from fabinspect_training.labels import Sample

RECIPE = ArsRecipe


def build(recipe: ArsRecipe, samples: Sequence[Sample]) -> Draft:
    examples = gather(recipe, samples)
    source = f"{len(examples)} {'labelled scans' if samples else 'simulated images, and no measurement'}"
    if recipe.method == "paper":
        from fabinspect_training.ars.paper import model as paper  # torch is slow to import

        return paper.train(recipe, examples).draft(recipe, source)
    return adaptive.train(recipe, examples).draft(recipe, source)
