"""A picture of the whole scan that never outgrows its size."""

from typing import Any

import cv2
import numpy as np

from fabinspect.arrays import Map

MAX_ROWS, MAX_COLUMNS = 256, 768


class Overview:
    def __init__(self) -> None:
        self._strips: list[Map] = []
        self._cells = 0
        self._cells_per_column = 1
        self._height = 0

    def append(self, strip: Map) -> None:
        self._height = len(strip)
        self._cells += strip.shape[1]
        while self._cells > MAX_COLUMNS * self._cells_per_column:
            self._cells_per_column *= 2
            if self._strips:
                self._strips = [self._shrunk(whole := np.hstack(self._strips), whole.shape[1] // 2)]
        columns = self._cells // self._cells_per_column - sum(each.shape[1] for each in self._strips)
        if columns > 0 and strip.size:
            self._strips.append(self._shrunk(strip, columns))

    def evidence(self, binning: int) -> dict[str, Any]:
        return {
            "image": np.hstack(self._strips).astype(np.float16),
            "size_px": [self._cells * binning, self._height * binning],
            "crop_step_px": binning,
        }

    @staticmethod
    def _shrunk(strip: Map, columns: int) -> Map:
        size = (columns, min(len(strip), MAX_ROWS))
        return np.asarray(cv2.resize(strip, size, interpolation=cv2.INTER_AREA), np.float32)
