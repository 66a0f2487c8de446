"""The risk network on one raster: how likely each cell is to have failed after each stage."""

from collections.abc import Iterator

import cv2
import numpy as np

from fabinspect.arrays import Array, Map
from fabinspect.bundle.network import Network
from fabinspect.inspectors.layout.maps import as_map, grown
from fabinspect.inspectors.layout.networks.inputs import CELL_PX, RIM_CELLS, RIM_PX, risk_fields
from fabinspect.inspectors.layout.settings import CLASSES, STAGES, Settings

SECOND_LOOK_CELLS = 3  # around any cell in doubt
LOOK_CELLS = 150  # what one more look costs, over and above its area

Cells = tuple[slice, slice]  # rows and columns


def probabilities(
    network: Network,
    settings: Settings,
    cover: Map,
    density: float,
    halo_cells: int,
    wanted: Array | None = None,
) -> Map:
    """By class, stage and cell, for a 4 nm raster less its halo. Cells that are not wanted get 0."""
    pixels, cells = risk_fields(cover, density, settings.process, halo_cells)
    if wanted is None:
        wanted = np.ones(np.subtract(cells.shape[1:], 2 * RIM_CELLS), bool)

    def look(at: Cells, turn: int) -> Map:
        fields = _around(pixels, at, CELL_PX, RIM_PX), _around(cells, at, 1, RIM_CELLS)
        return network(*(as_map(maps[None, :, ::turn, ::turn]) for maps in fields))[0][
            0, :, :, ::turn, ::turn
        ]

    risk = np.zeros((len(CLASSES), len(STAGES), *wanted.shape), np.float32)
    for at in _covering(wanted):
        np.copyto(risk[..., *at], look(at, 1), where=wanted[at])

    # A second look from the far side: a failure is the same there, and the network's slips are not.
    in_doubt = risk[:, -1].max(axis=0) > settings.hotspot_probability / 2
    again = wanted & grown(in_doubt, SECOND_LOOK_CELLS)
    for at in _covering(again):
        np.copyto(risk[..., *at], (risk[..., *at] + look(at, -1)) / 2, where=again[at])
        again[at] = False  # boxes may overlap
    return risk


def _around(maps: Map, at: Cells, px_a_cell: int, rim_px: int) -> Map:
    rows, columns = (slice(span.start * px_a_cell, span.stop * px_a_cell + 2 * rim_px) for span in at)
    return maps[:, rows, columns]


def _covering(cells: Array) -> Iterator[Cells]:
    """A box for each patch of cells, or one for all where that is less work."""
    mask = cells.astype(np.uint8)
    boxes = cv2.connectedComponentsWithStats(mask)[2][1:, :4].tolist()
    whole = cv2.boundingRect(mask)
    if sum(width * height + LOOK_CELLS for _, _, width, height in boxes) > whole[2] * whole[3] + LOOK_CELLS:
        boxes = [whole]
    return ((slice(y, y + height), slice(x, x + width)) for x, y, width, height in boxes)
