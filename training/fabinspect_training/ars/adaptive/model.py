"""From examples to the default method's graph and arrays."""

from collections.abc import Sequence

import numpy as np

from fabinspect.arrays import Array
from fabinspect.errors import InputError
from fabinspect.inspectors.ars.settings import MIN_POINTS
from fabinspect.inspectors.ars.tool.hemisphere import pixel, pixel_centres
from fabinspect_training.ars.adaptive.basis import pattern_graph
from fabinspect_training.ars.adaptive.coverage import speckle_size_deg, usable_pixels
from fabinspect_training.ars.adaptive.hypotheses import hypotheses
from fabinspect_training.ars.adaptive.population import enlist, learn
from fabinspect_training.ars.adaptive.rods import FittedRods
from fabinspect_training.ars.adaptive.strokes import pack_strokes
from fabinspect_training.ars.learning.examples import Example, levels_in
from fabinspect_training.ars.learning.trained import Trained
from fabinspect_training.ars.recipe import ArsRecipe


def train(recipe: ArsRecipe, examples: Sequence[Example]) -> Trained:
    usable = usable_pixels(examples, recipe.scan)
    speckle_deg = speckle_size_deg(examples, usable)
    strokes_deg = pack_strokes(usable, speckle_deg, recipe.scan.max_points)
    room = strokes_deg.size // 2
    if room < MIN_POINTS:
        raise InputError(f"the angle limits and the scans leave room for only {room} points: widen them")
    mean_intensity = float(np.mean([_usable_mean(example, usable) for example in examples]))
    members = [enlist(example, usable, speckle_deg, mean_intensity) for example in examples]
    levels = levels_in(examples)
    population = learn(
        [[m for m, e in zip(members, examples, strict=True) if e.level_percent == level] for level in levels]
    )
    usable_deg = pixel_centres()[usable]
    rods = FittedRods(population.means, levels, recipe.simulation.surface, usable_deg)
    over_limit = np.array(levels) > recipe.limits.max_vacancy_percent
    rivals = hypotheses(population, rods, over_limit, recipe.detector.gain_drift_percent / 100, usable_deg)
    return Trained(
        pattern_graph(rivals.means, rivals.factors, strokes_deg[0]),
        {
            "prior": rivals.prior,
            "burden": rivals.burden,
            "usable": usable,
            "strokes_deg": strokes_deg,
            "contrast": np.array(population.contrast),
            "floor": np.array(population.floor),
            "speckle_deg": np.array(speckle_deg),
        },
        levels,
        mean_intensity,
        room,
    )


def _usable_mean(example: Example, usable: Array) -> float:
    intensity = example.intensity[usable[pixel(example.positions_deg)]]
    return float(intensity.sum() / max(len(intensity), 1))
