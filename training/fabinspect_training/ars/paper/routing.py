"""The order in which the arm visits a fixed mask: nearest neighbours, improved by 2-opt."""

import numpy as np

from fabinspect.arrays import Array
from fabinspect.inspectors.ars.tool.motion import Motion

MAX_ROUTED_POINTS = 4000  # a denser mask is read arc by arc, to and fro, which is then nearly the best
WORTHWHILE_S = 1e-6


def route(positions_deg: Array, motion: Motion) -> Array:
    alpha, beta = positions_deg.T
    positions_deg = positions_deg[np.lexsort((np.where(alpha % 2 < 1, beta, -beta), alpha))]
    if len(positions_deg) > MAX_ROUTED_POINTS:
        return positions_deg
    # An extra stop that is no way from anywhere turns the open path into a tour.
    hop_s = np.pad(motion.hop_s(positions_deg[:, None], positions_deg), (1, 0))
    tour = _untangle(_nearest_neighbours(hop_s), hop_s)
    return np.asarray(positions_deg[tour[1:] - 1])


def _nearest_neighbours(hop_s: Array) -> Array:
    tour, visited = [0], np.zeros(len(hop_s), bool)
    while len(tour) < len(hop_s):
        visited[tour[-1]] = True
        tour.append(int(np.where(visited, np.inf, hop_s[tour[-1]]).argmin()))
    return np.array(tour)


def _untangle(tour: Array, hop_s: Array) -> Array:
    """Reverse stretches of the tour for as long as that saves time."""
    improved = True
    while improved:
        improved = False
        for first in range(1, len(tour) - 1):
            before, start, ends, afters = (
                tour[first - 1],
                tour[first],
                tour[first:],
                np.roll(tour, -1)[first:],
            )
            saved_s = hop_s[before, start] + hop_s[ends, afters] - hop_s[before, ends] - hop_s[start, afters]
            if saved_s.max() > WORTHWHILE_S:
                stretch = slice(first, first + saved_s.argmax() + 1)
                tour[stretch], improved = tour[stretch][::-1], True
    return tour
