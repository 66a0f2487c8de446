"""The second pass over a layout: every tile through the network, each distinct one once."""

from collections.abc import Generator, Iterator
from itertools import islice, product
from math import ceil
from typing import NamedTuple

import cv2
import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from fabinspect.inspectors.layout import familiarity
from fabinspect.inspectors.layout.fields import CELL_PX
from fabinspect.inspectors.layout.grid import BLOCK, HALO_CELLS, HALO_NM, RIM_NM, Index
from fabinspect.inspectors.layout.hotspots import Fragments
from fabinspect.inspectors.layout.maps import CELL_NM, PIXEL_NM, Map
from fabinspect.inspectors.layout.raster import Edges, rasterise
from fabinspect.inspectors.layout.reading import Box
from fabinspect.inspectors.layout.scoring import FULL, Scored, Scorer, Tile
from fabinspect.inspectors.layout.survey import Survey, area_nm2

DENSITY_LEVELS = 32  # one level moves an edge by under 0.1 nm
TILES_A_WORKER, MAX_BATCH = 16, 256
OVERVIEW_PX = 480
MAX_FRAGMENTS = 1_000_000  # past which the layout has failed, and a longer list would only fill the memory


class Placed(NamedTuple):
    at: Index
    tile: Tile
    resist_nm2: float
    unfamiliar: Box | None
    strangeness: float  # above 1 where it is unfamiliar


class Scan:
    def __init__(self, survey: Survey, scorer: Scorer) -> None:
        self._survey, self._scorer = survey, scorer
        self._known: dict[bytes, Scored] = {}
        self._fragment_count = 0
        self.tiles = 0
        self.scanned_nm2 = 0.0
        self.is_whole = False
        self.fragments: dict[Index, Fragments] = {}
        self.unfamiliar: list[Box] = []
        self.strangeness = 0.0
        self.peak, self.peak_nm = 0.0, (survey.window.left, survey.window.bottom)

        window = survey.window
        self._overview_cells = ceil(max(window.width, window.height) / OVERVIEW_PX / CELL_NM)
        self.overview_pixel_nm = self._overview_cells * CELL_NM
        shape = (ceil(size / self.overview_pixel_nm) for size in (window.height, window.width))
        self.overview = np.zeros((2, *shape), np.uint8)  # the drawn share, and the risk

    @property
    def distinct_tiles(self) -> int:
        return len(self._known)

    @property
    def has_hotspots(self) -> bool:
        return self.peak >= self._scorer.settings.hotspot_probability

    @property
    def fraction(self) -> float:
        """Of the resist's area."""
        share = min(self.scanned_nm2 / max(self._survey.resist_nm2, 1), 0.999)
        return 1.0 if self.is_whole else float(f"{share:.3g}")

    def run(self) -> Generator[None, None, None]:
        """Pause after each batch but the last."""
        placed = (tile for block in self._survey.blocks for tile in self._cut(block))
        size = min(TILES_A_WORKER * effective_n_jobs(None), MAX_BATCH)
        batch = list(islice(placed, size))
        # The heavy calls all release the interpreter, and threads cost nothing to start.
        with Parallel(prefer="threads") as parallel:
            while batch and self._fragment_count < MAX_FRAGMENTS:
                keys = [place.tile.key for place in batch]
                new = {
                    key: place.tile for key, place in zip(keys, batch, strict=True) if key not in self._known
                }
                if new:
                    scored = parallel(
                        delayed(self._scorer)(tile, self._overview_cells) for tile in new.values()
                    )
                    self._known.update(zip(new, scored, strict=True))
                for key, place in zip(keys, batch, strict=True):
                    self._record(place, self._known[key])
                if batch := list(islice(placed, size)):
                    yield
        self.is_whole = not batch

    def _cut(self, block: Index) -> Iterator[Placed]:
        survey, grid, settings = self._survey, self._survey.grid, self._scorer.settings
        edges, densities = survey.edges(block), survey.density(block)
        around = grid.block(block).grown(HALO_NM)
        intricacy = familiarity.intricacy_nearby(edges, around[:2], (around.width, around.height))
        for row, column in product(range(BLOCK), repeat=2):
            index = block[0] * BLOCK + column, block[1] * BLOCK + row
            core = grid.tile(index)
            part = core.within(survey.window)
            if not part.area or area_nm2(edges, part.grown(RIM_NM)) < 0.5:
                continue
            y, x = (
                (np.arange(n) + 0.5) * CELL_NM + low for n, low in zip(grid.cells, core[1::-1], strict=True)
            )
            inside = np.outer(_between(y, *survey.window[1::2]), _between(x, *survey.window[::2]))
            density = round(float(densities[row, column]) * DENSITY_LEVELS) / DENSITY_LEVELS
            rows, columns = (
                ((v - low) // familiarity.GRID_NM).astype(int)
                for v, low in ((y, around.bottom), (x, around.left))
            )
            strangeness = np.maximum(
                intricacy[rows][:, columns] / settings.max_intricacy_per_nm, density / settings.max_density
            )
            is_strange = (strangeness > 1) & inside
            tile = Tile(self._raster(edges, core), density, inside & ~is_strange)
            most = float(strangeness[inside].max(initial=0))
            yield Placed(index, tile, area_nm2(edges, part), _bounds(is_strange, x, y), most)

    def _raster(self, edges: Edges, core: Box) -> np.ndarray:
        rows, columns = ((cells + 2 * HALO_CELLS) * CELL_PX for cells in self._survey.grid.cells)
        cover: Map = rasterise(edges, core.grown(HALO_NM)[:2], (PIXEL_NM, PIXEL_NM), (rows, columns))
        return np.asarray(cv2.convertScaleAbs(cover, alpha=FULL))

    def _record(self, place: Placed, scored: Scored) -> None:
        core = self._survey.grid.tile(place.at)
        self.tiles += 1
        self.scanned_nm2 += place.resist_nm2
        self.strangeness = max(self.strangeness, place.strangeness)
        if place.unfamiliar:
            self.unfamiliar.append(place.unfamiliar)
        if scored.fragments:
            self.fragments[place.at] = scored.fragments
            self._fragment_count += len(scored.fragments.table)
        if scored.peak > self.peak:
            row, column = scored.peak_cell
            self.peak = scored.peak
            self.peak_nm = core.left + (column + 0.5) * CELL_NM, core.bottom + (row + 0.5) * CELL_NM

        window = self._survey.window
        row, column = (
            int(nm // self.overview_pixel_nm) for nm in (core.bottom - window.bottom, core.left - window.left)
        )
        thumbnail = scored.thumbnail[:, max(-row, 0) :, max(-column, 0) :]
        under = self.overview[:, max(row, 0) :, max(column, 0) :][
            :, : thumbnail.shape[1], : thumbnail.shape[2]
        ]
        np.maximum(under, thumbnail[:, : under.shape[1], : under.shape[2]], out=under)


def _between(centres: np.ndarray, low: float, high: float) -> np.ndarray:
    """The cells that overlap a span."""
    return (centres > low - CELL_NM / 2) & (centres < high + CELL_NM / 2)


def _bounds(cells: np.ndarray, x: np.ndarray, y: np.ndarray) -> Box | None:
    if not cells.any():
        return None
    xs, ys = x[cells.any(axis=0)], y[cells.any(axis=1)]
    return Box(xs[0], ys[0], xs[-1], ys[-1]).grown(CELL_NM / 2)
