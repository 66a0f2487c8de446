"""From a frames recipe to the builder of its method."""

from collections.abc import Sequence

from fabinspect_training.draft import Draft
from fabinspect_training.frames.pairs.build import build_pairs
from fabinspect_training.frames.paper.build import build_paper
from fabinspect_training.frames.recipe import FramesRecipe
from fabinspect_training.frames.scan.build import build_scan
from fabinspect_training.frames.screening import check_samples
from fabinspect_training.labels import Sample

RECIPE = FramesRecipe


def build(recipe: FramesRecipe, samples: Sequence[Sample]) -> Draft:
    check_samples(recipe, samples)
    if recipe.mode == "die-to-die":
        return build_pairs(recipe, samples)
    return build_paper(recipe, samples) if recipe.method == "paper" else build_scan(recipe, samples)
