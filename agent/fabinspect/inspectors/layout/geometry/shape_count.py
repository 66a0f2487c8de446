"""How many shapes a layer expands to, so that one too large is refused before it is expanded."""

from itertools import islice

import klayout.db as db
import numpy as np

from fabinspect.errors import InputError
from fabinspect.inspectors.layout.geometry.layout_file import cell_name

MAX_SHAPES_A_UM2 = 15_000  # over any cell or array of a block's size; 8 nm dots have 4,000
BLOCK_UM2 = 256
COUNTED = 20_000  # shapes of a cell's own arrays, past which their number is estimated
PROBES = 32


def expanded_count(layout: db.Layout, top: db.Cell, layer: int) -> float:
    """Counted through the hierarchy, without expanding it. Shapes too crowded to merge are refused."""
    counts: dict[int, float] = {}
    wanted = {top.cell_index(), *top.called_cells()}
    for index in filter(wanted.__contains__, layout.each_cell_bottom_up()):
        cell = layout.cell(index)
        counts[index] = 0
        if cell.bbox(layer).empty():
            continue
        counts[index] = _own_count(cell, layer)
        for instance in cell.each_inst():
            placed = instance.size() * counts[instance.cell_index]
            counts[index] += placed
            if placed > MAX_SHAPES_A_UM2 * BLOCK_UM2:
                _check_crowding(cell, placed, instance.dbbox(layer))
        _check_crowding(cell, counts[index], cell.dbbox(layer))
    return counts[top.cell_index()]


def _own_count(cell: db.Cell, layer: int) -> float:
    """KLayout does not tell the size of an OASIS repetition, so large ones are sampled."""
    shapes, box = cell.shapes(layer), cell.dbbox(layer)
    counted = sum(1 for _ in islice(shapes.each(), COUNTED))
    if counted < COUNTED:
        return counted
    width, height = min(box.width(), 1), min(box.height(), 1)
    corners = np.random.default_rng(0).random((PROBES, 2)) * (box.width() - width, box.height() - height)
    probes = (db.DBox(0, 0, width, height).moved(box.left + x, box.bottom + y) for x, y in corners)
    per_um2 = 0.0
    for probe in probes:
        met = [shape.dbbox() for shape in islice(shapes.each_overlapping(probe), COUNTED)]
        if len(met) == COUNTED:
            _check_crowding(cell, COUNTED * BLOCK_UM2, probe)
        per_um2 += sum(1 / ((b.width() + width) * (b.height() + height)) for b in met) / PROBES  # by its odds
    return max(shapes.size(), per_um2 * box.area())


def _check_crowding(cell: db.Cell, shapes: float, box: db.DBox) -> None:
    if shapes > MAX_SHAPES_A_UM2 * max(box.area(), BLOCK_UM2):
        raise InputError(
            f"{cell_name(cell)} expands to more than the limit of {MAX_SHAPES_A_UM2:,} shapes a um2"
        )
