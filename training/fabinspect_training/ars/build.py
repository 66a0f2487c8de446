"""Building an ARS bundle."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from fabinspect_training.ars.adaptive import model as adaptive
from fabinspect_training.ars.learning.examples import gather
from fabinspect_training.ars.recipe import ArsRecipe
from fabinspect_training.draft import Draft
from fabinspect_training.labels import Sample

RECIPE = ArsRecipe
ENOUGH_SCANS = 20


def build(recipe: ArsRecipe, samples: Sequence[Sample]) -> Draft:
    examples = gather(recipe, samples)
    source = f"{len(examples)} {'labelled scans' if samples else 'simulated images, and no measurement'}"
    if recipe.method == "paper":
        from fabinspect_training.ars.paper import model as paper  # torch is slow to import

        trained = paper.train(recipe, examples)
    else:
        trained = adaptive.train(recipe, examples)
    notes = [
        f"The level {level:g} % has only {count} scans, and is learned well from {ENOUGH_SCANS} or more."
        for level, count in sorted(Counter(example.level_percent for example in examples).items())
        if count < ENOUGH_SCANS
    ]
    if trained.room < recipe.scan.max_points:
        notes.append(
            f"Scans will end at {trained.room} points, fewer than scan.max_points. If too many then end in "
            "review, train on full images or widen the angle limits."
        )
    return replace(trained.draft(recipe, source), notes=notes)
