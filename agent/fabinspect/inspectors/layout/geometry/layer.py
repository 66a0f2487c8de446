"""One layer of one cell of a file, in nm whatever the file's database unit."""

from itertools import islice
from typing import NamedTuple

import klayout.db as db
import numpy as np

from fabinspect.arrays import Array
from fabinspect.inspectors.layout.geometry.box import Box
from fabinspect.inspectors.layout.geometry.edges import Edges
from fabinspect.inspectors.layout.geometry.layout_file import (
    cell_name,
    choose_cell,
    choose_layer,
    layer_name,
    read_layout,
)
from fabinspect.inspectors.layout.geometry.placements import checked_angles
from fabinspect.inspectors.layout.geometry.shape_count import expanded_count
from fabinspect.inspectors.layout.geometry.slivers import (
    crack_width,
    hairlines,
    narrow_places,
    specks,
    without_cracks,
)

FINE_UNIT_NM = 0.01  # of the grid to which turned and cut shapes snap
LEAST_SCALE = 10  # from the file's grid to that one, so that no drawn gap is mistaken for a crack
MAX_FINE_COORDINATE = 2**29  # KLayout's are 32 bits, and it takes their differences
MAX_LISTED_BOXES = 1000
PUNCTUATION = str.maketrans("(),;", "    ")


class Patch(NamedTuple):
    edges: Edges
    slivers: list[Box]


class Layer:
    def __init__(self, content: bytes, cell: str | None = None, layer: str | None = None) -> None:
        self._layout = read_layout(content)
        self._cell = choose_cell(self._layout, cell)
        self._index = choose_layer(self._layout, self._cell, layer)
        self.cell = cell_name(self._cell)
        self.name = layer_name(self._layout, self._index)
        angles = checked_angles(self._cell, self._index)
        self.shapes = expanded_count(self._layout, self._cell, self._index)
        self._dbu_nm = self._layout.dbu * 1000
        self._bounds = self._cell.bbox(self._index)
        self.extent = Box(*np.round(_corners(self._bounds) * self._dbu_nm, 6).tolist())

        centre = self._bounds.center()
        room = 2 * MAX_FINE_COORDINATE // (max(self._bounds.width(), self._bounds.height()) + 4)
        scale = max(min(max(round(self._dbu_nm / FINE_UNIT_NM), LEAST_SCALE), room), 1)
        self._to_fine = db.ICplxTrans(scale) * db.ICplxTrans(db.Vector(-centre.x, -centre.y))
        self._unit_nm = self._dbu_nm / scale
        self._origin_nm = np.array([centre.x, centre.y] * 2) * self._dbu_nm
        # Shapes that abut along a slant part by a crack when they snap, to the file's grid or to this one.
        self._crack_width = crack_width(scale, self._unit_nm) if scale >= LEAST_SCALE else 0
        self._is_upright = not any(angle % 90 for angle in angles)

    def is_empty(self, window: Box) -> bool:
        return self._cell.begin_shapes_rec_touching(self._index, self._box(window)).at_end()

    def patch(self, window: Box, *, inverted: bool = False, checked: Box | None = None) -> Patch:
        """The merged shapes in a window or, inverted, the spaces between them within the layer's extent.

        Slivers are sought in the part that is `checked`, which must keep clear of the window's border.
        """
        box = self._box(window)
        shapes = db.Region(self._cell.begin_shapes_rec_touching(self._index, box), self._to_fine)
        drawn = merged = (shapes & db.Region(self._to_fine * box)).merged()
        if self._crack_width:
            drawn = merged = without_cracks(drawn, self._crack_width, only_slanted=self._is_upright)
        if inverted:
            merged = db.Region(self._to_fine * (box & self._bounds)) - drawn
        edges = np.round(edges_of(merged, self._unit_nm) + self._origin_nm, 6)
        if checked is None or not checked.area:
            return Patch(edges, [])

        core = self._to_fine * self._box(checked)
        places = narrow_places(merged, core, self._unit_nm) + specks(merged, self._unit_nm)
        places += hairlines(shapes, drawn)
        inside = islice((places & db.Region(core)).each_merged(), MAX_LISTED_BOXES)
        corners = (_corners(place.bbox()) for place in inside)
        boxes = (Box(*(at * self._unit_nm + self._origin_nm).tolist()).within(checked) for at in corners)
        return Patch(edges, sorted(box for box in boxes if box.area))

    def _box(self, window: Box) -> db.Box:
        """On the file's grid, and no farther out than its shapes."""
        low, high = _corners(self._bounds.enlarged(1)).reshape(2, 2)
        lower, upper = np.clip(np.reshape(window, (2, 2)) / self._dbu_nm, low, high)
        return db.Box(*map(int, np.floor(lower)), *map(int, np.ceil(upper)))


def edges_of(merged: db.Region, unit_nm: float) -> Edges:
    merged.merged_semantics = False
    edges = merged.edges()
    text = edges.to_s(edges.count()).translate(PUNCTUATION)  # far quicker than a loop over the edges
    return np.round(np.fromstring(text, np.int64, sep=" ").reshape(-1, 4) * unit_nm, 6)


def _corners(box: db.Box) -> Array:
    return np.array([box.left, box.bottom, box.right, box.top])
