"""Merged shapes as their directed edges, and cutting those along a grid."""

import numpy as np
from numpy.typing import NDArray

from fabinspect.arrays import Array
from fabinspect.inspectors.layout.geometry.box import Box

Edges = NDArray[np.float64]
"""A row an edge, x0, y0, x1, y1 in nm, with the shape on its right. Shapes must not overlap."""


def clipped(edges: Edges, window: Box) -> Edges:
    """The shapes in a window. Edges to its left lie flat on that side, since they say what is inside."""
    x0, y0, x1, y1 = edges.T
    in_rows = (np.maximum(y0, y1) > window.bottom) & (np.minimum(y0, y1) < window.top)
    edges = edges[in_rows & (np.minimum(x0, x1) < window.right)]
    corner, size = np.array(window[:2] * 2), np.array((window.width, window.height) * 2)
    slanted = is_slanted(edges)
    if slanted.any():
        edges = np.r_[edges[~slanted], pieces((edges[slanted] - corner) / size, (1, 1)) * size + corner]
    return np.asarray(np.clip(edges, corner, window[2:] * 2))


def area_nm2(edges: Edges, window: Box) -> float:
    if not window.area:
        return 0.0
    x0, y0, x1, y1 = clipped(edges, window).T
    return float((y1 - y0) @ (window.right - (x0 + x1) / 2))


def is_slanted(edges: Edges) -> Array:
    return np.asarray((edges[:, 0] != edges[:, 2]) & (edges[:, 1] != edges[:, 3]))


def pieces(edges: Edges, shape: tuple[int, int]) -> Edges:
    """Edges given in pixels, cut wherever they cross a line of a grid with so many rows and columns."""
    start, run = edges[:, :2], edges[:, 2:] - edges[:, :2]
    every = np.arange(len(edges))
    owners, shares = [every, every], [np.zeros(len(edges)), np.ones(len(edges))]
    for axis, last_line in enumerate(shape[::-1]):
        ends = edges[:, axis], edges[:, axis + 2]
        first = np.maximum(np.floor(np.minimum(*ends)) + 1, 0)
        counts = np.maximum(np.minimum(np.ceil(np.maximum(*ends)), last_line + 1) - first, 0).astype(int)
        owner = np.repeat(every, counts)
        lines = np.arange(len(owner)) + (first - np.cumsum(counts) + counts)[owner]
        owners.append(owner)
        shares.append((lines - start[owner, axis]) / run[owner, axis])
    owner, share = np.concatenate(owners), np.concatenate(shares)
    order = np.argsort(2 * owner + share, kind="stable")
    owner, share = owner[order], share[order]
    points = start[owner] + share[:, None] * run[owner]
    return np.compress(owner[:-1] == owner[1:], np.hstack([points[:-1], points[1:]]), axis=0)
