"""From examples to the default method's graph and arrays."""

from collections.abc import Sequence

import numpy as np

from fabinspect.errors import InputError
from fabinspect.inspectors.ars.hemisphere import Array, pixel, pixel_centres
from fabinspect.inspectors.ars.settings import MIN_POINTS
from fabinspect_training.ars.adaptive.basis import basis, pattern_graph, smooth_covariance
from fabinspect_training.ars.adaptive.population import enlist, learn
from fabinspect_training.ars.adaptive.strokes import pack_strokes
from fabinspect_training.ars.adaptive.survey import speckle_size_deg, usable_pixels
from fabinspect_training.ars.examples import Example, levels_in
from fabinspect_training.ars.recipe import ArsRecipe
from fabinspect_training.ars.trained import Trained

FACTORS = 14
# An unfamiliar sample varies as familiar ones do but far more, and may also differ in any smooth way.
UNFAMILIAR_SPREAD = 4
UNFAMILIAR_CHANGE = smooth_covariance(shape_spread=0.3, gain_spread=0.5)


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
    familiar = population.covariances + smooth_covariance(0, recipe.detector.gain_drift_percent / 100)
    unfamiliar = UNFAMILIAR_SPREAD**2 * population.covariances + UNFAMILIAR_CHANGE
    factors = _main_factors(np.r_[familiar, unfamiliar], pixel_centres()[usable])
    return Trained(
        pattern_graph(np.tile(population.means, (2, 1)), factors, strokes_deg[0]),
        {
            "usable": usable,
            "strokes_deg": strokes_deg,
            "contrast": np.array(population.contrast),
            "speckle_deg": np.array(speckle_deg),
        },
        levels,
        mean_intensity,
        room,
    )


def _usable_mean(example: Example, usable: Array) -> float:
    intensity = example.intensity[usable[pixel(example.positions_deg)]]
    return float(intensity.sum() / max(len(intensity), 1))


def _main_factors(covariances: Array, positions_deg: Array) -> Array:
    """The few directions of each covariance that move the pattern most at those positions."""
    terms, roots = basis(positions_deg), np.linalg.cholesky(covariances)
    _, directions = np.linalg.eigh(roots.transpose(0, 2, 1) @ (terms.T @ terms) @ roots)
    return np.asarray(roots @ directions[..., -FACTORS:])
