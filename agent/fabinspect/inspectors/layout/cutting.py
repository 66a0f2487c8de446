"""Cutting a block into the tiles that are worth scoring."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from fabinspect.inspectors.layout import familiarity
from fabinspect.inspectors.layout.fields import CELL_PX
from fabinspect.inspectors.layout.grid import BLOCK, HALO_CELLS, HALO_NM, RIM_NM, Index
from fabinspect.inspectors.layout.maps import CELL_NM, PIXEL_NM
from fabinspect.inspectors.layout.raster import rasterise
from fabinspect.inspectors.layout.reading import Box
from fabinspect.inspectors.layout.scoring import FULL, Tile
from fabinspect.inspectors.layout.settings import Settings
from fabinspect.inspectors.layout.survey import Survey, area_nm2

DENSITY_LEVELS = 32  # one level moves an edge by under 0.1 nm
BLANK_NM2 = 0.5  # less than this is rounding


class Cut(NamedTuple):
    at: Index
    tile: Tile
    resist_nm2: float
    unfamiliar: Box | None
    strangeness: float  # above 1 where it is unfamiliar


def cut(survey: Survey, block: Index, settings: Settings) -> Iterator[Cut]:
    grid, window = survey.grid, survey.window
    edges, densities = survey.edges(block), survey.density(block)
    around = grid.block(block).grown(HALO_NM)
    intricacy = familiarity.intricacy_nearby(edges, around[:2], (around.width, around.height))
    rows, columns = grid.cells
    shape = (rows + 2 * HALO_CELLS) * CELL_PX, (columns + 2 * HALO_CELLS) * CELL_PX
    for row, column in product(range(BLOCK), repeat=2):
        index = block[0] * BLOCK + column, block[1] * BLOCK + row
        core = grid.tile(index)
        part = core.within(window)
        if not part.area or area_nm2(edges, part.grown(RIM_NM)) < BLANK_NM2:
            continue
        x = core.left + (np.arange(columns) + 0.5) * CELL_NM
        y = core.bottom + (np.arange(rows) + 0.5) * CELL_NM
        inside = np.outer(_between(y, window.bottom, window.top), _between(x, window.left, window.right))

        density = round(float(densities[row, column]) * DENSITY_LEVELS) / DENSITY_LEVELS
        here = intricacy[_pixels(y - around.bottom)][:, _pixels(x - around.left)]
        strangeness = inside * np.maximum(
            here / settings.max_intricacy_per_nm, density / settings.max_density
        )
        is_strange = strangeness > 1

        cover = rasterise(edges, core.grown(HALO_NM)[:2], (PIXEL_NM, PIXEL_NM), shape)
        tile = Tile(np.asarray(cv2.convertScaleAbs(cover, alpha=FULL)), density, inside & ~is_strange)
        yield Cut(index, tile, area_nm2(edges, part), _bounds(is_strange, x, y), float(strangeness.max()))


def _pixels(offsets_nm: np.ndarray) -> np.ndarray:
    return np.asarray(offsets_nm // familiarity.GRID_NM, int)


def _between(centres: np.ndarray, low: float, high: float) -> np.ndarray:
    """The cells that overlap a span."""
    return (centres > low - CELL_NM / 2) & (centres < high + CELL_NM / 2)


def _bounds(cells: np.ndarray, x: np.ndarray, y: np.ndarray) -> Box | None:
    if not cells.any():
        return None
    xs, ys = x[cells.any(axis=0)], y[cells.any(axis=1)]
    return Box(xs[0], ys[0], xs[-1], ys[-1]).grown(CELL_NM / 2)
