"""Drawing our own patterns, stroke by stroke, in nm."""

from collections.abc import Iterable
from typing import NamedTuple

import klayout.db as db
import numpy as np
from numpy.typing import NDArray

from fabinspect.inspectors.layout.geometry.edges import Edges
from fabinspect.inspectors.layout.geometry.layer import FINE_UNIT_NM, edges_of

Polygon = NDArray[np.float64]
"""Its corners' x and y, in nm."""


class Stroke(NamedTuple):
    """One step of a drawing."""

    polygon: Polygon
    erases: bool = False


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


def outline(strokes: Iterable[Stroke]) -> Edges:
    return edges_of(_region(strokes, FINE_UNIT_NM), FINE_UNIT_NM)


def write(strokes: Iterable[Stroke], cell: str, layer: tuple[int, int] = (1, 0)) -> bytes:
    """A flat OASIS file on a 0.1 nm grid."""
    layout = db.Layout()
    layout.dbu = 1e-4
    layout.create_cell(cell).shapes(layout.layer(*layer)).insert(_region(strokes, layout.dbu * 1000))
    options = db.SaveLayoutOptions()
    options.format = "OASIS"
    return layout.write_bytes(options)


def _region(strokes: Iterable[Stroke], dbu_nm: float) -> db.Region:
    region = db.Region()
    for polygon, erases in strokes:
        shape = db.Polygon([db.Point(x, y) for x, y in np.rint(polygon / dbu_nm).astype(int).tolist()])
        if erases:
            region -= db.Region(shape)
        else:
            region.insert(shape)
    return region.merged()
