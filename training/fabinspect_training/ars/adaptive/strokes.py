"""Packing the hemisphere with strokes: straight runs of points, each on a speckle of its own.

All lie on one side of the pole. The arm then never crosses it, and never reads a point's mirror image,
whose speckle is partly the same.
"""

import numpy as np
from scipy.spatial import KDTree

from fabinspect.arrays import Array
from fabinspect.inspectors.ars.tool.hemisphere import POLE_DEG, SIZE, direction_cosines, pixel_centres

STROKE_POINTS = (3, 1)  # the longest that leaves room for a whole scan is taken
TURNOVER_THETA_DEG = 45  # nearer the pole a speckle is narrowest along alpha, and farther out along beta


def pack_strokes(usable: Array, speckle_deg: float, max_points: int) -> Array:
    """(stroke, point, 2)."""
    near_side = usable & (np.arange(SIZE) < POLE_DEG)
    side = max(near_side, usable & ~near_side, key=np.sum)
    for length in STROKE_POINTS:
        strokes_deg = _pack(side, speckle_deg, length)
        if len(strokes_deg) * length >= max_points:
            break
    return strokes_deg


def _pack(usable: Array, speckle_deg: float, length: int) -> Array:
    centres_deg, free = pixel_centres(), usable.copy()
    directions = direction_cosines(centres_deg)
    tree = KDTree(directions.reshape(-1, 2))
    steps = np.arange(length) * int(np.ceil(speckle_deg / np.cos(np.radians(TURNOVER_THETA_DEG)) - 0.25))
    theta_deg = abs(POLE_DEG - centres_deg[0, :, 0])
    strokes_deg = []
    # The levels differ most at the pole and at the horizon, so those are packed first.
    near_pole = theta_deg < TURNOVER_THETA_DEG
    for column in np.lexsort((np.where(near_pole, theta_deg, -theta_deg), ~near_pole)):
        outward = steps * (1 if column >= POLE_DEG else -1)
        along_alpha, along_beta = (outward, 0 * steps) if near_pole[column] else (0 * steps, steps)
        for row in np.flatnonzero(free[:, column]):
            rows, columns = row + along_beta, column + along_alpha
            if rows[-1] < SIZE and 0 <= columns[-1] < SIZE and free[rows, columns].all():
                strokes_deg.append(centres_deg[rows, columns])
                neighbours = tree.query_ball_point(directions[rows, columns], np.radians(speckle_deg))
                free.flat[np.concatenate(neighbours)] = False
    return np.array(strokes_deg).reshape(-1, length, 2)
