"""How a cell places others: what KLayout's 32-bit coordinates would lose, and what they would crack."""

import klayout.db as db

from fabinspect.errors import InputError
from fabinspect.inspectors.layout.geometry.layout_file import cell_name

MAX_COORDINATE = 2**31 - 1
INNER = db.Box(
    MAX_COORDINATE
)  # a shift that wraps round starts or ends outside this, or leaves no box at all
MIN_MAGNIFICATION = 1e-4  # under which a window of the parent overflows in the child


def checked_angles(top: db.Cell, layer: int) -> set[float]:
    """Those at which cells are placed. A placement that would hide its shapes is refused."""
    cells = [top, *map(top.layout().cell, top.called_cells())]
    drawn = {cell.cell_index(): cell.bbox(layer) for cell in cells if not cell.bbox(layer).empty()}
    angles = set()
    for cell in cells:
        for instance in cell.each_inst():
            if (box := drawn.get(instance.cell_index)) is None:
                continue
            placed = instance.bbox(layer)
            if instance.is_complex() or placed.empty() or not (placed + box).inside(INNER):
                _check(instance, box)
                angles.add(instance.cplx_trans.angle)
    return angles


def _check(instance: db.Instance, box: db.Box) -> None:
    trans = db.DCplxTrans(instance.cplx_trans)
    placing = f"{cell_name(instance.parent_cell)} places {cell_name(instance.cell)}"
    if trans.mag < MIN_MAGNIFICATION:
        raise InputError(f"{placing} at a magnification under {MIN_MAGNIFICATION:g}")
    every = trans * db.DBox(box)
    for step, count in ((instance.a, instance.na), (instance.b, instance.nb)):
        every += every.moved(db.DVector(step) * max(count - 1, 0))
    if max(-every.left, -every.bottom, every.right, every.top) > MAX_COORDINATE:
        raise InputError(
            f"{placing} more than {MAX_COORDINATE:,} database units from its origin: "
            "save the file with a coarser unit"
        )
