"""Maps of a tile. Rows go up in y, and beyond its borders a tile is its own mirror image."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Map = NDArray[np.float32]

TILE_NM = 608  # the paper's 600 nm, rounded up to a whole number of every grid's cells
PIXEL_NM = 4  # of the rasters that the networks read
CELL_NM = 16  # of the maps of risk


def as_map(values: Any) -> Map:
    return np.ascontiguousarray(values, np.float32)


def blur(values: Map, sigma_px: float) -> Map:
    return as_map(cv2.GaussianBlur(values, (0, 0), sigma_px, borderType=cv2.BORDER_REFLECT))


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
