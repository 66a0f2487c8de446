"""Exact area coverage of merged shapes, from their directed edges.

It is plain numpy, since starting numba would take a third of the time to a first result.
"""

import cv2
import numpy as np

from fabinspect.arrays import Map
from fabinspect.inspectors.layout.geometry.box import Box
from fabinspect.inspectors.layout.geometry.edges import Edges, clipped, is_slanted, pieces
from fabinspect.inspectors.layout.maps import as_map

ROUNDING = 1e-3  # more than the sums leave in an empty pixel


def rasterise(edges: Edges, window: Box, shape: tuple[int, int]) -> Map:
    """The share of each pixel that is drawn.

    Within one pixel an edge covers as much as an upright one through its middle. Each end of an upright
    edge adds or takes away the quadrant above it and to its right, which is one step before a double sum.
    """
    rows, columns = shape
    edges = _in_pixels(edges[edges[:, 1] != edges[:, 3]], window, shape)
    slanted = is_slanted(edges)
    x0, y0, x1, y1 = np.r_[edges[~slanted], pieces(edges[slanted], shape)].T
    x, y, sign = np.tile((x0 + x1) / 2, 2), np.r_[y0, y1], np.repeat([1, -1], len(x0))
    column, row = x.astype(int), y.astype(int)
    right, up = x - column, y - row
    stride = columns + 2
    at = (row * stride + column) + np.array([[0], [1], [stride], [stride + 1]])
    shares = sign * np.array([(1 - up) * (1 - right), (1 - up) * right, up * (1 - right), up * right])
    steps = np.bincount(at.ravel(), shares.ravel(), (rows + 2) * stride)
    sums = cv2.integral(as_map(steps).reshape(-1, stride), sdepth=cv2.CV_32F)[1:-2, 1:-2]
    return as_map(cv2.threshold(sums, ROUNDING, 0, cv2.THRESH_TOZERO)[1])


def outline_density(edges: Edges, window: Box, shape: tuple[int, int]) -> Map:
    """The length of outline in each square pixel over its area, in 1/nm."""
    rows, columns = shape
    x0, y0, x1, y1 = pieces(_in_pixels(edges, window, shape), shape).T
    x, y = (x0 + x1) / 2, (y0 + y1) / 2
    inside = (x > 0) & (x < columns) & (y > 0) & (y < rows)
    at = y.astype(int) * columns + x.astype(int)
    length = np.bincount(at[inside], np.hypot(x1 - x0, y1 - y0)[inside], rows * columns)
    return as_map(length.reshape(shape) * columns / window.width)


def _in_pixels(edges: Edges, window: Box, shape: tuple[int, int]) -> Edges:
    pixel_nm = (window.width / shape[1], window.height / shape[0])
    return np.asarray(np.round((clipped(edges, window) - window[:2] * 2) / (pixel_nm * 2), 9))
