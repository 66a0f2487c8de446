"""Cutting a block into the tiles that are worth scoring."""

import hashlib
from collections.abc import Iterator
from math import ceil, floor
from typing import NamedTuple

import numpy as np

from fabinspect.inspectors.layout.geometry.box import Box
from fabinspect.inspectors.layout.geometry.edges import Edges, area_nm2, clipped
from fabinspect.inspectors.layout.maps import CELL_NM
from fabinspect.inspectors.layout.networks.failure_risk import Cells
from fabinspect.inspectors.layout.scan.grid import BLOCK, HALO_NM, RIM_NM, Index
from fabinspect.inspectors.layout.scan.survey import Survey

DENSITY_LEVELS = 32  # one level moves an edge by under 0.1 nm
BLANK_NM2 = 0.5  # less than this is rounding, or a sliver that the survey has found
ALIKE_NM = 0.001  # tiles whose edges agree to this are the same


class Tile(NamedTuple):
    """All that its score depends on, measured from its own corner."""

    edges: Edges
    window: Box  # its cells and their halo
    density: float
    inspected: Cells  # those in the region

    @property
    def key(self) -> bytes:
        """The same for tiles that must score the same. What lies outside shows only in the area."""
        middles = (self.edges[:, :2] + self.edges[:, 2:]) / 2
        inner = self.window.grown(-ALIKE_NM)
        is_inside = ((middles > inner[:2]) & (middles < inner[2:])).all(axis=1)
        edges = np.rint(self.edges[is_inside] / ALIKE_NM).astype(np.int32)
        is_solid = not len(edges) and area_nm2(self.edges, self.window) > self.window.area / 2
        rest = repr((is_solid, self.density, self.inspected)).encode()
        return hashlib.sha256(edges[np.lexsort(edges.T)].tobytes() + rest).digest()


class Placed(NamedTuple):
    tile: Tile
    at: Index
    resist_nm2: float


def tiles_of(survey: Survey, block: Index) -> Iterator[Placed]:
    grid, edges, densities = survey.grid, survey.edges(block), survey.density(block)
    window = Box(0, 0, grid.cells[1] * CELL_NM, grid.cells[0] * CELL_NM).grown(HALO_NM)
    reach = grid.block(block).grown(HALO_NM + CELL_NM)
    for row in range(BLOCK):
        bottom = grid.tile((0, block[1] * BLOCK + row)).bottom
        strip = clipped(edges, reach._replace(bottom=bottom + window.bottom, top=bottom + window.top))
        for column in range(BLOCK if len(strip) else 0):
            index = block[0] * BLOCK + column, block[1] * BLOCK + row
            left = grid.tile(index).left
            part = grid.tile(index).within(survey.window).moved(-left, -bottom)
            if not part.area:
                continue
            own = clipped(strip - (left, bottom) * 2, window)
            if area_nm2(own, part.grown(RIM_NM)) >= BLANK_NM2:
                density = round(float(densities[row, column]) * DENSITY_LEVELS) / DENSITY_LEVELS
                inspected = _cells(part.bottom, part.top), _cells(part.left, part.right)
                yield Placed(Tile(own, window, density, inspected), index, area_nm2(own, part))


def _cells(low_nm: float, high_nm: float) -> slice:
    """Those that overlap a span."""
    return slice(floor(round(low_nm / CELL_NM, 6)), ceil(round(high_nm / CELL_NM, 6)))
