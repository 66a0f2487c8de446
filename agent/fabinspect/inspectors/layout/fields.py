"""The cheap fields that the slim networks read: no etch and no fill is solved for them."""

import numpy as np

from fabinspect.inspectors.layout.maps import CELL_NM, PIXEL_NM, Map, as_map, blur, coarsen, refine
from fabinspect.inspectors.layout.twin.contour import edge_distance_nm, moved
from fabinspect.inspectors.layout.twin.exposure import dose_to_clear, proximity_dose
from fabinspect.inspectors.layout.twin.process import Process

CROWDING_NM = (40, 80, 140)  # how far resist flows to feed a cavity
CELL_PX = CELL_NM // PIXEL_NM
RIM_PX, RIM_CELLS = 13, 2  # what the risk network reads beyond the cells that it answers for


def risk_fields(cover: Map, density: float, process: Process, halo_cells: int) -> tuple[Map, Map]:
    """From a 4 nm raster: layout and dose by pixel, and the drawn share at three ranges by cell.

    They are cut so that the network answers for the raster less its halo.
    """
    pixels, cells = _whole_risk_fields(cover, density, process)
    px, cut = halo_cells * CELL_PX - RIM_PX, halo_cells - RIM_CELLS
    return as_map(pixels[:, px:-px, px:-px]), as_map(cells[:, cut:-cut, cut:-cut])


def mirrored_risk_fields(cover: Map, density: float, process: Process) -> tuple[Map, Map]:
    """The same for a tile that has no halo but its mirror images, as in the twin."""
    pixels, cells = _whole_risk_fields(cover, density, process)
    return (
        np.pad(pixels, ((0, 0), (RIM_PX, RIM_PX), (RIM_PX, RIM_PX)), "symmetric"),
        np.pad(cells, ((0, 0), (RIM_CELLS, RIM_CELLS), (RIM_CELLS, RIM_CELLS)), "symmetric"),
    )


def image_fields(drawn: Map, density: float, process: Process, wall_bias_nm: float) -> tuple[Map, Map]:
    """From a 1 nm raster: the distance to the edge if all walls moved alike, and the fields above."""
    margin = proximity_dose(drawn, 1, density, process.exposure) - float(dose_to_clear(0.0, process))
    cover = coarsen(drawn, PIXEL_NM)
    wide = [refine(field, CELL_PX) for field in _crowding(cover)]
    edge_nm = edge_distance_nm(moved(margin, np.full_like(margin, wall_bias_nm)))
    return edge_nm[None], as_map([cover - 0.5, 3 * coarsen(margin, PIXEL_NM), *wide])


def _whole_risk_fields(cover: Map, density: float, process: Process) -> tuple[Map, Map]:
    margin = proximity_dose(cover, PIXEL_NM, density, process.exposure) - float(dose_to_clear(0.0, process))
    return as_map([cover - 0.5, 3 * margin]), _crowding(cover)


def _crowding(cover: Map) -> Map:
    cells = coarsen(cover, CELL_PX)
    return as_map(4 * np.array([blur(cells, range_nm / CELL_NM) for range_nm in CROWDING_NM]) - 2)
