"""Learning the library's two weights from one true defect and its hardest negatives (sections 3.3 and 4)."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from scipy.special import expit

from fabinspect.arrays import Array, Map
from fabinspect.bundle.network import Network
from fabinspect.inspectors.frames.paper.distance import Eigenspace, distances, nearest
from fabinspect_training.frames.paper.descent import descend
from fabinspect_training.frames.paper.library import Seed

FIRST_NEGATIVES, LATER_NEGATIVES = 50, 2  # with the defect, the paper's 51 and then 53 blocks
STEADY_IMAGES = 78  # of the library, in order of variation, that count as a hit in category 1
STEEPNESS = 10  # of the sigmoid


def learn_weights(
    right: Seed, wrong: Seed, image: Map, defect: tuple[int, int], project: Network, rng: Generator
) -> Array:
    """`right` has the defect's width and `wrong` another. `defect` is its row and column in `image`."""
    paper = right.recipe.paper
    w, places = np.array(paper.start), [defect]
    for negatives, iterations in zip(
        (FIRST_NEGATIVES, LATER_NEGATIVES), (paper.iterations // 3, paper.iterations), strict=True
    ):
        space = right.eigenspace(w)
        places += _confusers(image, space, project, places)[:negatives]
        height, width = space.vectors.shape[2:]
        padded = np.pad(image, ((height // 2,) * 2, (width // 2,) * 2))
        blocks = np.array([padded[y : y + height, x : x + width].ravel() for y, x in places]).T
        w = descend(_loss(right, wrong, blocks), w, iterations, rng)
    return w


def _confusers(image: Map, space: Eigenspace, project: Network, known: list[Any]) -> list[Any]:
    """The blocks nearest to the library, one for each site that is not yet known."""
    distance = np.median(distances(image, space, project), axis=0)
    height, width = space.vectors.shape[2:]
    lowest = distance == cv2.erode(distance, np.ones((height // 2 | 1,) * 2, np.uint8))
    for index, (y, x) in enumerate(known):
        reach = (height // 2, width // 2) if index == 0 else (2, 2)
        lowest[max(y - reach[0], 0) : y + reach[0] + 1, max(x - reach[1], 0) : x + reach[1] + 1] = False
    return [tuple(place) for place in np.argwhere(lowest)[np.argsort(distance[lowest])]]


def _loss(right: Seed, wrong: Seed, blocks: Map) -> Callable[[Array], float]:
    paper = right.recipe.paper

    def probability(seed: Seed, w: Array, images: int | None = None) -> float:
        """The rescaled share of trials in which the first block, the defect, is found."""
        space, hits = seed.eigenspace(w), 0
        for trial, vectors in enumerate(space.vectors):
            squares = nearest(vectors.reshape(len(vectors), -1) @ blocks, space, trial)
            least = squares.min(axis=0)
            is_steady = images is None or squares[:, 0].argmin() < images
            hits += bool(is_steady and least[0] <= paper.margin**2 * least[1:].min(initial=np.inf))
        return float(expit(STEEPNESS * (hits / paper.trials - 0.5)))

    if paper.loss == "category-1":
        return lambda w: -np.log(probability(right, w, STEADY_IMAGES))
    return lambda w: -np.log(probability(right, w)) - np.log(1 - probability(wrong, w))
