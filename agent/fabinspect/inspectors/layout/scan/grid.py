"""Where the tiles fall. It follows the drawing alone, whatever its hierarchy, format, units or position."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil, floor

import numpy as np

from fabinspect.arrays import Array
from fabinspect.inspectors.layout.geometry.box import Box
from fabinspect.inspectors.layout.geometry.layer import Layer
from fabinspect.inspectors.layout.maps import CELL_NM

STEP_NM = 2048  # of tiles where nothing repeats
LEAST_STEP_NM, MOST_STEP_NM = 1100, 2304
HALO_CELLS = 20  # a void is felt this far from what causes it
HALO_NM = HALO_CELLS * CELL_NM
RIM_NM = 64  # a failure lies within this of something drawn
BLOCK = 8  # tiles on a side of a block, whose shapes are merged together
PROBES = 100  # corners that vote on the pitch, in each of three samples

Pair = tuple[float, float]  # x and y
Index = tuple[int, int]  # column and row


@dataclass(frozen=True)
class Grid:
    origin: Pair
    step: Pair

    @classmethod
    def over(cls, layer: Layer) -> "Grid":
        """Steps are whole numbers of the drawing's pitches, so that an array's tiles come out alike."""
        extent = layer.extent
        samples = []
        if max(extent.width, extent.height) > 2 * MOST_STEP_NM:
            for share in (0.25, 0.5, 0.75):
                x, y = round(extent.left + share * extent.width), round(extent.bottom + share * extent.height)
                samples.append(layer.patch(Box.around(x, y, 2 * MOST_STEP_NM)).edges[:, :2])
        step = _repeat_nm(samples), _repeat_nm([corners[:, ::-1] for corners in samples])
        return cls((extent.left - RIM_NM, extent.bottom - RIM_NM), step)

    @property
    def cells(self) -> tuple[int, int]:
        """A tile's rows and columns of cells."""
        return ceil(self.step[1] / CELL_NM), ceil(self.step[0] / CELL_NM)

    def tile(self, index: Index, size: int = 1) -> Box:
        x, y = (self.origin[axis] + index[axis] * self.step[axis] for axis in (0, 1))
        return Box(x, y, x + size * self.step[0], y + size * self.step[1])

    def block(self, index: Index, size: int = 1) -> Box:
        return self.tile((index[0] * BLOCK, index[1] * BLOCK), size * BLOCK)

    def tile_at(self, x: float, y: float) -> Index:
        return floor((x - self.origin[0]) / self.step[0]), floor((y - self.origin[1]) / self.step[1])

    def blocks(self, layer: Layer, window: Box, *, even_empty: bool) -> Iterator[Index]:
        """Those in a window that have shapes in or beside them, found by quartering."""
        window = window.within(layer.extent.grown(RIM_NM))
        last = max(self.tile_at(window.right, window.top)) // BLOCK
        squares = [((0, 0), 1 << last.bit_length())]
        while squares:
            (column, row), size = squares.pop()
            part = self.block((column, row), size).within(window)
            if not part.area or (not even_empty and layer.is_empty(part.grown(RIM_NM))):
                continue
            if size == 1:
                yield column, row
            else:
                half = size // 2
                squares += [((column + dx, row + dy), half) for dy in (half, 0) for dx in (half, 0)]


def _repeat_nm(samples: list[Array]) -> float:
    """The longest step along the first coordinate that takes about the most corners onto others."""
    votes: Counter[float] = Counter()
    for corners in filter(len, samples):
        along, across = corners[np.lexsort(corners.T)].T
        early = np.flatnonzero(along < along.min() + MOST_STEP_NM)
        for probe in early[:: len(early) // PROBES + 1]:
            steps = np.round(along[across == across[probe]] - along[probe], 3)
            votes.update(set(steps[(steps >= LEAST_STEP_NM) & (steps <= MOST_STEP_NM)].tolist()))
    most = max(votes.values(), default=0)
    if most < PROBES / 10:
        return STEP_NM
    return max(step for step, count in votes.items() if count >= 0.9 * most)
