"""A contour as the zero of a margin: the dose to spare at each nm, positive where there will be resist.

Later stages move the margin's every level together. So noise can be added after them, and one solution
of the etch and the fill serves any number of noisy draws.
"""

import cv2
import numpy as np

from fabinspect.arrays import Map
from fabinspect.inspectors.layout.maps import as_map, coarsen, slope

MAX_STEP_NM = 0.7  # the upwind scheme's stability limit in two dimensions
FLAT = 0.02  # dose a nm, under a third of an edge's slope; keeps distances finite where there is no edge
FAR_NM = 16


def edge_distance_nm(margin: Map) -> Map:
    """The signed distance to the contour, positive inside; exact only close to it."""
    return as_map(np.clip(margin / np.sqrt(slope(margin) ** 2 + FLAT**2), -FAR_NM, FAR_NM))


def share_inside(level: Map, cell_nm: int) -> Map:
    """The share of each cell in which a 1 nm map is positive."""
    return coarsen(as_map(np.clip(0.5 + level / (slope(level) + 1e-6), 0, 1)), cell_nm)


def moved(margin: Map, outwards_nm: Map | float) -> Map:
    """Eq. 8 in the plane, by Godunov's scheme."""
    steps = int(np.abs(outwards_nm).max() / MAX_STEP_NM) + 1
    out_nm, in_nm = (np.maximum(sign * outwards_nm / steps, 0, dtype=np.float32) for sign in (1, -1))
    for _ in range(steps):
        gain = out_nm * _upwind_slope(margin) if out_nm.any() else 0
        loss = in_nm * _upwind_slope(-margin) if in_nm.any() else 0
        margin = as_map(margin + (gain - loss))
    return margin


def _upwind_slope(margin: Map) -> Map:
    """Towards the higher neighbour along each axis."""
    along_x, along_y = (cv2.dilate(margin, np.ones(line, np.uint8)) - margin for line in ((1, 3), (3, 1)))
    return as_map(cv2.magnitude(along_x, along_y))
