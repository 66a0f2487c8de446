"""The risk map of a whole scan, small enough to store with its result."""

from math import ceil

import cv2
import numpy as np
from numpy.typing import NDArray

from fabinspect.arrays import Map
from fabinspect.inspectors.layout.geometry.box import Box
from fabinspect.inspectors.layout.maps import CELL_NM, as_bytes

LONGEST_SIDE_PX = 480


class RiskMap:
    def __init__(self, window: Box) -> None:
        self._window = window
        self.pixel_cells = ceil(max(window.width, window.height) / LONGEST_SIDE_PX / CELL_NM)
        self.pixel_nm = self.pixel_cells * CELL_NM
        shape = ceil(window.height / self.pixel_nm), ceil(window.width / self.pixel_nm)
        self.maps = np.zeros((2, *shape), np.uint8)  # the drawn share, and the risk

    def paint(self, tile: Box, thumbnail: NDArray[np.uint8]) -> None:
        """Where tiles share a pixel, the worst shows."""
        row = int((tile.bottom - self._window.bottom) // self.pixel_nm)
        column = int((tile.left - self._window.left) // self.pixel_nm)
        over = thumbnail[:, max(-row, 0) :, max(-column, 0) :]
        under = self.maps[:, max(row, 0) :, max(column, 0) :]
        both = tuple(map(slice, np.minimum(over.shape, under.shape)))
        np.maximum(under[both], over[both], out=under[both])


def thumbnail(drawn: Map, risk: Map, pixel_cells: int) -> NDArray[np.uint8]:
    """A tile's part of the map."""
    rows, columns = (np.arange(0, size, pixel_cells) for size in risk.shape)
    mean = cv2.resize(drawn, (len(columns), len(rows)), interpolation=cv2.INTER_AREA)
    return as_bytes(np.array([mean, np.maximum.reduceat(np.maximum.reduceat(risk, rows), columns, axis=1)]))
