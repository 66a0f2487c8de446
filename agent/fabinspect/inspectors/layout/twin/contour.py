"""A contour as the zero of a margin: the dose to spare at each nm, positive where there will be resist.

Later stages move the margin's every level together. So noise can be added after them, and one solution
of the etch and the fill serves any number of noisy draws.
"""

import numpy as np
from numba import njit

from fabinspect.inspectors.layout.maps import Map, as_map, slope

MAX_STEP_NM = 0.7  # the upwind scheme's stability limit in two dimensions
FLAT = 0.02  # dose a nm, under a third of an edge's slope; keeps distances finite where there is no edge
FAR_NM = 16


def edge_distance_nm(margin: Map) -> Map:
    """The signed distance to the contour, positive inside; exact only close to it."""
    return as_map(np.clip(margin / np.sqrt(slope(margin) ** 2 + FLAT**2), -FAR_NM, FAR_NM))


def moved(margin: Map, outwards_nm: Map) -> Map:
    """Eq. 8 in the plane."""
    steps = int(np.abs(outwards_nm).max() / MAX_STEP_NM) + 1
    step_nm = as_map(outwards_nm / steps)
    for _ in range(steps):
        margin = _godunov_step(np.pad(margin, 1, "edge"), step_nm)
    return margin


@njit(cache=True, nogil=True, fastmath=True)
def _godunov_step(padded: Map, step: Map) -> Map:
    after = np.empty_like(step)
    zero = np.float32(0)
    for y in range(step.shape[0]):
        below, row, above = padded[y], padded[y + 1], padded[y + 2]
        for x in range(step.shape[1]):
            here, sign = row[x + 1], np.sign(step[y, x])
            along_x = max(sign * (row[x] - here), sign * (row[x + 2] - here), zero)
            along_y = max(sign * (below[x + 1] - here), sign * (above[x + 1] - here), zero)
            after[y, x] = here + step[y, x] * np.sqrt(along_x * along_x + along_y * along_y)
    return after
