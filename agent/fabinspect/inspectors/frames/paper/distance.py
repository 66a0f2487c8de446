"""The paper's image, and each sliding block's distance from a library of synthetic defects."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from fabinspect.arrays import Array, Map
from fabinspect.bundle.network import Network
from fabinspect.inspectors.frames.optics import Optics

BLUR_PERIODS = 1 / 6  # of the measured image: 2.4 px for the paper's optics
GAIN = 2  # of the measured image, so that the true scale lies inside the weights' domain w1 > w2 >= 1
BAND_ROWS = 24  # of blocks at a time, to bound memory


class Eigenspace(NamedTuple):
    """One library in each of its trials. A trial with fewer components is padded with zeros."""

    vectors: Map  # [trial, component, row, column], orthonormal
    scales: Map  # [trial, component]: what the distance multiplies each component by
    members: Map  # [trial, image, component]: the library's images along the vectors


def stride_px(optics: Optics) -> int:
    """Between blocks. The blur leaves nothing finer."""
    return max(1, optics.binning // 2)


def stitched_difference(frames: Sequence[Map], positions_px: Array, optics: Optics) -> Map:
    """2DIS: second differences in the camera's coordinates, averaged in the wafer's."""
    height, width = frames[0].shape
    starts = np.rint(positions_px).astype(int)
    total, views = np.zeros((height, starts[-1] + width), np.float32), np.zeros(starts[-1] + width)
    for n in range(1, len(frames) - 1):
        total[:, starts[n] : starts[n] + width] += frames[n + 1] - 2 * frames[n] + frames[n - 1]
        views[starts[n] : starts[n] + width] += 1
    # The ends fade, or their few noisy views would give most of the false alarms.
    total *= GAIN / np.maximum(views, views.max() / 2)
    blurred = cv2.GaussianBlur(total, (0, 0), BLUR_PERIODS / optics.cutoff_per_px)
    return np.ascontiguousarray(blurred[:: stride_px(optics), :: stride_px(optics)], np.float32)


def nearest(weights: Map, space: Eigenspace, trial: int) -> Map:
    """Squared distances [image, block] from blocks' `weights` [component, block] to each library image."""
    blocks, members = weights * space.scales[trial, :, None], space.members[trial] * space.scales[trial]
    left = np.column_stack([-2 * members, np.sum(members**2, axis=1), np.ones(len(members), np.float32)])
    return np.asarray(left @ np.vstack([blocks, np.ones_like(blocks[0]), np.sum(blocks**2, axis=0)]))


def distances(image: Map, space: Eigenspace, project: Network) -> Map:
    """ED [trial, row, column] of the block centred on each pixel."""
    trials, components, height, width = space.vectors.shape
    padded = np.pad(image, ((height // 2,) * 2, (width // 2,) * 2))
    kernels = space.vectors.reshape(-1, 1, height, width)
    squares = np.empty((trials, *image.shape), np.float32)
    for top in range(0, len(image), BAND_ROWS):
        weights = project(padded[None, None, top : top + BAND_ROWS + height - 1], kernels)[0]
        for trial, each in enumerate(weights.reshape(trials, components, -1)):
            least = nearest(each, space, trial).min(axis=0)
            squares[trial, top : top + BAND_ROWS] = least.reshape(-1, image.shape[1])
    return np.sqrt(np.maximum(squares, 0))


def denoised(image: Map, space: Eigenspace) -> Map:
    """Each block rebuilt from the first trial's vectors, averaged where blocks overlap.

    The library's mean image, which each block also gets, averages to its own mean: zero.
    """
    rebuilt = sum(
        cv2.filter2D(cv2.filter2D(image, -1, vector), -1, vector[::-1, ::-1].copy())
        for vector in space.vectors[0]
    )
    return np.asarray(rebuilt / space.vectors[0, 0].size, np.float32)
