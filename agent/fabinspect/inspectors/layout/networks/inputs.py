"""The cheap fields that the slim networks read: no etch and no fill is solved for them."""

import numpy as np

from fabinspect.arrays import Map
from fabinspect.inspectors.layout.maps import CELL_NM, PIXEL_NM, as_map, blur, coarsen, refine, slope
from fabinspect.inspectors.layout.twin.contour import edge_distance_nm, moved, share_inside
from fabinspect.inspectors.layout.twin.exposure import dose_margin
from fabinspect.inspectors.layout.twin.process import Process

CROWDING_NM = (40, 80, 140)  # how far resist flows to feed a cavity
ACCESS_NM = 5  # about how far ions stray on their way down an opening
IMAGE_FIELDS = 5 + len(CROWDING_NM)
CELL_PX = CELL_NM // PIXEL_NM
RIM_PX, RIM_CELLS = 13, 2  # what the risk network reads beyond the cells that it answers for


def risk_fields(cover: Map, density: float, process: Process, halo_cells: int) -> tuple[Map, Map]:
    """From a 4 nm raster: layout and dose by pixel, and the drawn share at three ranges by cell.

    They are cut so that the network answers for the raster less its halo.
    """
    pixels, cells = _whole_risk_fields(cover, density, process)
    px, cut = halo_cells * CELL_PX - RIM_PX, halo_cells - RIM_CELLS
    return pixels[:, px:-px, px:-px], cells[:, cut:-cut, cut:-cut]


def mirrored_risk_fields(cover: Map, density: float, process: Process) -> tuple[Map, Map]:
    """The same for a tile that has no halo but its mirror images, as in the twin."""
    pixels, cells = _whole_risk_fields(cover, density, process)
    return (
        np.pad(pixels, ((0, 0), (RIM_PX, RIM_PX), (RIM_PX, RIM_PX)), "symmetric"),
        np.pad(cells, ((0, 0), (RIM_CELLS, RIM_CELLS), (RIM_CELLS, RIM_CELLS)), "symmetric"),
    )


def image_fields(drawn: Map, density: float, process: Process, wall_bias_nm: float) -> tuple[Map, Map]:
    """From a 1 nm raster: the distance to the edge if all walls moved alike, and what moves them otherwise.

    Beside the fields above, that is the developed opening, which is all that the etch ever sees.
    """
    margin = dose_margin(drawn, 1, density, process)
    cover = coarsen(drawn, PIXEL_NM)
    wide = [refine(field, CELL_PX) for field in _crowding(cover)]
    edge_nm = edge_distance_nm(moved(margin, wall_bias_nm))
    opening, steepness = share_inside(margin, PIXEL_NM), coarsen(slope(margin), PIXEL_NM)
    access = blur(opening, ACCESS_NM / PIXEL_NM)
    near = [cover - 0.5, 3 * coarsen(margin, PIXEL_NM), 20 * steepness, 2 * opening - 1, 4 * access - 2]
    return edge_nm[None], as_map(near + wide)


def _whole_risk_fields(cover: Map, density: float, process: Process) -> tuple[Map, Map]:
    pixels = np.empty((2, *cover.shape), np.float32)
    np.subtract(cover, 0.5, out=pixels[0])
    np.multiply(dose_margin(cover, PIXEL_NM, density, process), 3, out=pixels[1])
    return pixels, _crowding(cover)


def _crowding(cover: Map) -> Map:
    cells = coarsen(cover, CELL_PX)
    return as_map(4 * np.array([blur(cells, range_nm / CELL_NM) for range_nm in CROWDING_NM]) - 2)
