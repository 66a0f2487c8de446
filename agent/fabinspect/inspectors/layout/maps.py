"""Maps of a tile. Rows go up in y, and beyond its borders a tile is its own mirror image."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from fabinspect.arrays import Array, Map

TILE_NM = 608  # the paper's 600 nm, rounded up to a whole number of every grid's cells
PIXEL_NM = 4  # of the rasters that the networks read
CELL_NM = 16  # of the maps of risk
DEAD_END_NM = 12  # a shorter one may round off without failing, as every corner and line end does


def as_map(values: Any) -> Map:
    return np.ascontiguousarray(values, np.float32)


def as_bytes(shares: Array) -> NDArray[np.uint8]:
    return np.asarray(np.rint(255 * np.clip(shares, 0, 1)), np.uint8)


def blur(values: Map, sigma_px: float) -> Map:
    return as_map(cv2.GaussianBlur(values, (0, 0), sigma_px, borderType=cv2.BORDER_REFLECT))


def grown(mask: Array, by_px: int) -> Array:
    return np.asarray(cv2.dilate(mask.astype(np.uint8), np.ones((2 * by_px + 1,) * 2, np.uint8)), bool)


def coarsen(values: Map, factor: int) -> Map:
    rows, columns = values.shape
    return as_map(cv2.resize(values, (columns // factor, rows // factor), interpolation=cv2.INTER_AREA))


def refine(values: Map, factor: int) -> Map:
    return as_map(cv2.resize(values, None, fx=factor, fy=factor, interpolation=cv2.INTER_LINEAR))


def slope(values: Map) -> Map:
    """The size of the gradient, for each pixel of distance."""
    along_x, along_y = (
        cv2.Sobel(values, -1, dx, 1 - dx, ksize=1, scale=0.5, borderType=cv2.BORDER_REFLECT) for dx in (1, 0)
    )
    return as_map(cv2.magnitude(along_x, along_y))
