"""Strokes from which patterns are drawn, in nm."""

from collections.abc import Iterable

import numpy as np

from fabinspect.inspectors.layout.geometry import Stroke


def box(x: float, y: float, width: float, height: float, *, erases: bool = False) -> Stroke:
    """By its centre."""
    corners = np.array([(-1, -1), (-1, 1), (1, 1), (1, -1)]) * (width / 2, height / 2)
    return Stroke(corners + np.array([x, y]), erases)


def disc(x: float, y: float, diameter: float, sides: int = 32, *, erases: bool = False) -> Stroke:
    angles = np.linspace(0, 2 * np.pi, sides, endpoint=False)
    return Stroke(np.c_[x + diameter / 2 * np.cos(angles), y + diameter / 2 * np.sin(angles)], erases)


def placed(
    strokes: Iterable[Stroke], degrees: float = 0, scale: float = 1, at: tuple[float, float] = (0, 0)
) -> list[Stroke]:
    """Turned and scaled about the origin, then moved."""
    cos, sin = scale * np.cos(np.radians(degrees)), scale * np.sin(np.radians(degrees))
    matrix = np.array([[cos, sin], [-sin, cos]])
    return [Stroke(polygon @ matrix + np.array(at), erases) for polygon, erases in strokes]
