"""The paper's library: ten families of motif at five sizes. It names them, and these are our drawings."""

from collections.abc import Callable
from itertools import product

import numpy as np

from fabinspect.arrays import Array
from fabinspect.inspectors.layout.geometry.strokes import Stroke, box, placed

SPAN_NM = 900
SIZES_NM = (18, 26, 36, 48, 64)
VARIANTS = ((0, 1.0), (90, 1.0), (180, 0.8), (270, 1.0), (0, 1.25))  # degrees and scale


def _steps(pitch: float) -> Array:
    count = int(SPAN_NM / pitch / 2)
    return np.arange(-count, count + 1) * pitch


def lines(size: float, pitches: float = 2) -> list[Stroke]:
    return [box(0, y, SPAN_NM, size) for y in _steps(pitches * size)]


def contacts(size: float, pitches: float = 2, stagger: float = 0) -> list[Stroke]:
    steps = _steps(pitches * size)
    return [box(x + row % 2 * stagger * size, y, size, size) for row, y in enumerate(steps) for x in steps]


def isolated_line(size: float) -> list[Stroke]:
    return [box(0, 0, 460, size)]


def jogs(size: float) -> list[Stroke]:
    half = SPAN_NM / 2
    return [
        box(side * (half - size) / 2, y + side * size * 0.4, half, size)
        for y, side in product(_steps(3 * size), (-1, 1))
    ]


def gate_cuts(size: float) -> list[Stroke]:
    rows = enumerate(_steps(2 * size))
    return lines(size) + [box((row % 3 - 1) * 150, y, size, size + 2, erases=True) for row, y in rows]


def graded_lines(size: float) -> list[Stroke]:
    centres = np.cumsum(size * np.linspace(1.8, 6, 14)) - 280
    return [box(0, y, SPAN_NM, size) for y in centres]


def dense_island(size: float) -> list[Stroke]:
    island = [box(0, y, 260, size) for y in _steps(2 * size) if abs(y) < 130]
    return [*contacts(size, 4), box(0, 0, 340 + size, 340 + size, erases=True), *island]


FAMILIES: dict[str, Callable[[float], list[Stroke]]] = {
    "isolated-line": isolated_line,
    "dense-lines": lines,
    "relaxed-lines": lambda size: lines(size, 4),
    "dense-contacts": contacts,
    "relaxed-contacts": lambda size: contacts(size, 3.5),
    "staggered-contacts": lambda size: contacts(size, 2.4, 1.2),
    "jogs": jogs,
    "gate-cuts": gate_cuts,
    "graded-lines": graded_lines,
    "dense-island": dense_island,
}
PATTERNS = {f"{family}-{size}": (draw, size) for (family, draw), size in product(FAMILIES.items(), SIZES_NM)}


def draw(name: str, variant: int = 0) -> list[Stroke]:
    """Centred near the origin, and off it so that each rotation is another tile."""
    family, size = PATTERNS[name]
    return placed(placed(family(size), at=(13, 7)), *VARIANTS[variant])
