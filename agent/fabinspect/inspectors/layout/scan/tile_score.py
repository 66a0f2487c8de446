"""One tile's risk, reduced to what a scan keeps of it. A tile holds all that it needs to run anywhere."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from fabinspect.bundle.network import Network
from fabinspect.inspectors.layout.geometry.box import Box
from fabinspect.inspectors.layout.geometry.raster import rasterise
from fabinspect.inspectors.layout.maps import CELL_NM, PIXEL_NM, coarsen, grown
from fabinspect.inspectors.layout.networks.failure_risk import probabilities
from fabinspect.inspectors.layout.networks.familiarity import strangeness
from fabinspect.inspectors.layout.networks.inputs import CELL_PX
from fabinspect.inspectors.layout.scan.grid import HALO_CELLS, RIM_NM
from fabinspect.inspectors.layout.scan.hotspots import Fragments, fragments
from fabinspect.inspectors.layout.scan.risk_map import thumbnail
from fabinspect.inspectors.layout.scan.tiling import Tile
from fabinspect.inspectors.layout.settings import Settings


class TileScore(NamedTuple):
    """Places are measured from the tile's corner."""

    fragments: Fragments | None
    peak: float
    peak_nm: tuple[float, float]
    strangeness: float
    unfamiliar: Box | None
    thumbnail: NDArray[np.uint8]  # the drawn share, and the risk


def score(tile: Tile, network: Network, settings: Settings, thumbnail_cells: int) -> TileScore:
    shape = round(tile.window.height / PIXEL_NM), round(tile.window.width / PIXEL_NM)
    cover = rasterise(tile.edges, tile.window, shape)
    drawn = coarsen(cover, CELL_PX)
    core = slice(HALO_CELLS, len(drawn) - HALO_CELLS), slice(HALO_CELLS, drawn.shape[1] - HALO_CELLS)
    inspected = np.zeros(drawn[core].shape, bool)
    inspected[tile.inspected] = True
    strange = inspected * strangeness(tile.edges, tile.window, tile.density, settings)[core]
    wanted = inspected & (strange <= 1) & grown(drawn > 0, RIM_NM // CELL_NM)[core]

    ringed = probabilities(network, settings, cover, tile.density, HALO_CELLS - 1, np.pad(wanted, 1, "edge"))
    worst = ringed[:, -1, 1:-1, 1:-1].max(axis=0)
    row, column = divmod(int(worst.argmax()), worst.shape[1])
    x, y, width, height = (CELL_NM * n for n in cv2.boundingRect((strange > 1).view(np.uint8)))
    return TileScore(
        fragments(ringed, settings.hotspot_probability),
        float(worst.max()),
        ((column + 0.5) * CELL_NM, (row + 0.5) * CELL_NM),
        float(strange.max()),
        Box(x, y, x + width, y + height) if width else None,
        thumbnail(drawn[core], worst, thumbnail_cells),
    )
