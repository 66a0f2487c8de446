"""What is left of an image once its reference has explained all that it can."""

import cv2
import numpy as np
from numpy.typing import NDArray

from fabinspect.arrays import Array, Map
from fabinspect.inspectors.frames.pairs.filters import blur, halved
from fabinspect.inspectors.frames.robust import TINY, clipped

SHADING_PX = 12  # faint differences wider than this are shading or charging


def subtract(
    image: Map, reference: Map, smooth: Map, edges: Map, overlap: NDArray[np.bool_], sample: Array
) -> Map:
    """`smooth` is the reference blurred by 1 px, and `edges` the size of its slope."""
    # Two dies differ in gain, focus and line width: each is one term of this fit.
    terms = [reference, smooth, blur(reference, 2), blur(reference, 4), smooth**2, edges]
    *gains, offset = _regression(np.array([term.take(sample) for term in terms]), image.take(sample))
    difference = image - np.float32(offset)
    for gain, term in zip(gains, terms, strict=True):
        cv2.scaleAdd(term, -gain, difference, difference)
    difference *= overlap
    shading = blur(halved(halved(clipped(difference, 4))), SHADING_PX / 4)
    difference -= cv2.resize(shading, image.shape[::-1])
    difference *= overlap
    return np.asarray(difference)


def _regression(terms: Array, wanted: Array) -> Array:
    """The gain of each term, and an offset, by least squares with the defects weighted down."""
    columns = np.vstack([terms, np.ones(len(wanted))])
    weights = np.ones(len(wanted))
    for _ in range(3):
        weighted = columns * weights
        amounts = np.linalg.solve(weighted @ columns.T + 1e-3 * np.eye(len(columns)), weighted @ wanted)
        squares = (wanted - amounts @ columns) ** 2
        weights = 1 / (1 + squares / (16 * squares.mean() + TINY))
    return np.asarray(amounts)
