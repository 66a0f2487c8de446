"""Filters and samples of whole images, which every stage of a comparison uses."""

from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from fabinspect.arrays import Array, Map

SAMPLES = 30_000
GAUSSIAN_REACH = 3  # sigmas


def blur(image: Map, sigma_px: float) -> Map:
    side = 2 * int(np.ceil(GAUSSIAN_REACH * sigma_px)) + 1
    return np.asarray(cv2.GaussianBlur(image, (side, side), sigma_px), np.float32)


def halved(image: Map) -> Map:
    """Every second pixel, after a blur of 1 px."""
    return np.asarray(cv2.pyrDown(image), np.float32)


def slopes(image: Map) -> tuple[Map, Map]:
    """Along x and along y, for each pixel of distance."""
    along_x, along_y = (cv2.Sobel(image, -1, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
    return np.asarray(along_x, np.float32), np.asarray(along_y, np.float32)


def sampled(overlap: NDArray[np.bool_], count: int = SAMPLES) -> Array:
    """Flat indices of enough pixels for statistics, on no grid that a pattern could share."""
    spaced = (_golden_shares(min(count, overlap.size)) * overlap.size).astype(int)
    return np.asarray(spaced[overlap.take(spaced)])


@lru_cache(maxsize=4)
def _golden_shares(count: int) -> Array:
    return np.sort(np.arange(count) * (np.sqrt(5) - 1) / 2 % 1)
