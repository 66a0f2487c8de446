"""What of a drawing must print: a shape is broken where its skeleton is missing."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from fabinspect.inspectors.layout.maps import DEAD_END_NM

Mask = NDArray[np.bool_]

PEEL_NM = 14  # wider shapes keep a solid core
RING = ((0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1))


def skeleton(mask: Mask) -> Mask:
    """Thin a 1 nm mask without joining, parting or losing any shape."""
    border = PEEL_NM + DEAD_END_NM
    padded = np.pad(mask, border, "symmetric").astype(np.uint8)
    _thin(padded, _is_simple())
    return padded[border:-border, border:-border].astype(bool)


def _is_simple() -> Mask:
    """For each set of neighbours, whether the pixel can go: Yokoi's connectivity number is 1."""
    empty = 1 - (np.arange(256)[:, None] >> np.arange(8) & 1)
    crossings = empty * (1 - np.roll(empty, -1, axis=1) * np.roll(empty, -2, axis=1))
    return np.asarray(crossings[:, ::2].sum(axis=1) == 1)


@njit(cache=True, nogil=True)
def _thin(mask: NDArray[np.uint8], is_simple: Mask) -> None:
    rows, columns = mask.shape
    for peel in range(PEEL_NM):
        for side in (0, 4, 2, 6) if peel % 2 else (6, 2, 4, 0):
            dy, dx = RING[side]
            before = mask.copy()
            for y in range(1, rows - 1):
                for x in range(1, columns - 1):
                    if before[y, x] > before[y + dy, x + dx]:
                        ring, count = _neighbours(before, y, x)
                        if count > 1 and is_simple[ring]:  # Rosenfeld: safe for one side at once
                            mask[y, x] = 0
    for _ in range(DEAD_END_NM):
        before = mask.copy()
        for y in range(1, rows - 1):
            for x in range(1, columns - 1):
                if before[y, x] and before[y, x - 1] + before[y, x + 1] < 2:
                    is_end = _neighbours(before, y, x)[1] <= 2
                    if is_end and is_simple[_neighbours(before, y, x)[0]] and _neighbours(mask, y, x)[1]:
                        mask[y, x] = not is_simple[_neighbours(mask, y, x)[0]]


@njit(cache=True, nogil=True, inline="always")
def _neighbours(mask: NDArray[np.uint8], y: int, x: int) -> tuple[int, int]:
    ring = count = 0
    for bit, (dy, dx) in enumerate(RING):
        ring |= int(mask[y + dy, x + dx]) << bit
        count += int(mask[y + dy, x + dx])
    return ring, count
