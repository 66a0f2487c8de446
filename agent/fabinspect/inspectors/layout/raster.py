"""Exact area coverage of merged shapes, from their directed edges."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from fabinspect.inspectors.layout.maps import Map

Edges = NDArray[np.float64]
"""A row an edge, x0, y0, x1, y1 in nm, with the shape on its right. Shapes must not overlap."""

Pair = tuple[float, float]


def rasterise(edges: Edges, origin_nm: Pair, pixel_nm: Pair, shape: tuple[int, int]) -> Map:
    """The share of each pixel that is drawn."""
    cover = np.zeros(shape, np.float32)
    _cover(edges, *map(float, origin_nm), *map(float, pixel_nm), cover)
    return cover


def outline_density(edges: Edges, origin_nm: Pair, pixel_nm: float, shape: tuple[int, int]) -> Map:
    """The length of outline in each pixel over its area, in 1/nm. It sees what is too fine to rasterise."""
    length = np.zeros(shape, np.float32)
    _outline(edges, *map(float, origin_nm), float(pixel_nm), length)
    return length / np.float32(pixel_nm)


@njit(cache=True, nogil=True)
def _cover(edges: Edges, left: float, bottom: float, width: float, height: float, cover: Map) -> None:
    """Each edge adds the area to its right in every row that it crosses; the steps are summed at the end."""
    rows, columns = cover.shape
    for edge in edges:
        x0, y0 = (edge[0] - left) / width, (edge[1] - bottom) / height
        x1, y1 = (edge[2] - left) / width, (edge[3] - bottom) / height
        low, high = max(min(y0, y1), 0.0), min(max(y0, y1), rows)
        if low >= high or min(x0, x1) >= columns:
            continue
        sign, run = (1.0 if y1 > y0 else -1.0), (x1 - x0) / (y1 - y0)
        for row in range(int(low), int(np.ceil(high))):
            start, end = max(low, row), min(high, row + 1.0)
            a, b = x0 + run * (start - y0), x0 + run * (end - y0)
            a, b = min(a, b), max(a, b)
            before = 0.0
            for column in range(max(int(a), 0), min(max(int(b) + 2, 1), columns)):
                share = _mean_ramp(column + 1 - b, column + 1 - a) - _mean_ramp(column - b, column - a)
                cover[row, column] += sign * (end - start) * (share - before)
                before = share
    for row in range(rows):
        total = 0.0
        for column in range(columns):
            total += cover[row, column]
            cover[row, column] = min(max(total, 0.0), 1.0)


@njit(cache=True, nogil=True, inline="always")
def _mean_ramp(low: float, high: float) -> float:
    """The mean of max(x, 0) from `low` to `high`."""
    if high <= 0:
        return 0.0
    return (low + high) / 2 if low >= 0 else high * high / (2 * (high - low))


@njit(cache=True, nogil=True)
def _outline(edges: Edges, left: float, bottom: float, pixel: float, length: Map) -> None:
    rows, columns = length.shape
    for edge in edges:
        x0, y0 = (edge[0] - left) / pixel, (edge[1] - bottom) / pixel
        dx, dy = (edge[2] - edge[0]) / pixel, (edge[3] - edge[1]) / pixel
        size = np.hypot(dx, dy)
        pieces = int(4 * size) + 1
        for piece in range(pieces):
            x, y = x0 + dx * (piece + 0.5) / pieces, y0 + dy * (piece + 0.5) / pieces
            if 0 <= x < columns and 0 <= y < rows:
                length[int(y), int(x)] += size / pieces
