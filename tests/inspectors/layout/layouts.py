"""Layout files made with KLayout itself, and what the shipped model says of them."""

from functools import cache

import klayout.db as db
import numpy as np

from fabinspect.inspection import drive, replay
from fabinspect.inspectors.layout.reading import Submission
from fabinspect.offline import Model


@cache
def shipped():
    return Model("nil-risk")


def inspect(content, *, stop=False, inspector=None, on_step=lambda step: None, **options):
    playback = replay([Submission(layout=content, **options)])
    return drive(inspector or shipped().inspector, playback, time_is_up=lambda: stop, on_step=on_step)


def new_layout(dbu_nm=1):
    layout = db.Layout()
    layout.dbu = dbu_nm / 1000
    return layout


def add_boxes(cell, boxes_nm, layer=(1, 0)):
    shapes = cell.shapes(cell.layout().layer(*layer))
    for box in boxes_nm:
        shapes.insert(db.DBox(*(nm / 1000 for nm in box)))
    return cell


def add_array(parent, child, pitch_nm, count, degrees=0):
    turn = db.DCplxTrans(1, degrees, False, 0, 0)
    a, b = turn * db.DVector(pitch_nm[0] / 1000, 0), turn * db.DVector(0, pitch_nm[1] / 1000)
    parent.insert(db.DCellInstArray(child.cell_index(), turn, a, b, *count))


def saved(layout, file_format="GDS2"):
    options = db.SaveLayoutOptions()
    options.format = file_format
    return layout.write_bytes(options)


def flat(boxes_nm, dbu_nm=1):
    layout = new_layout(dbu_nm)
    add_boxes(layout.create_cell("TOP"), boxes_nm)
    return saved(layout)


def placed_once(shapes, trans=None, dbu_nm=1):
    """KLayout's own shapes, in um, in a cell that the top cell places."""
    layout = new_layout(dbu_nm)
    unit = layout.create_cell("UNIT")
    for shape in shapes:
        unit.shapes(layout.layer(1, 0)).insert(shape)
    layout.create_cell("TOP").insert(db.DCellInstArray(unit.cell_index(), trans or db.DCplxTrans()))
    return layout


def array_of(boxes_nm, pitch_nm, count, *, dbu_nm=1, degrees=0):
    layout = new_layout(dbu_nm)
    unit = add_boxes(layout.create_cell("UNIT"), boxes_nm)
    add_array(layout.create_cell("TOP"), unit, pitch_nm, count, degrees)
    return layout


def tally(faults, hotspots):
    """How many faults have a hotspot of their class within 40 nm, and how many hotspots have no fault."""
    near = np.array(
        [
            [
                np.hypot(h["x_um"] * 1000 - x, h["y_um"] * 1000 - y) <= 40 and h["class"] == kind
                for h in hotspots
            ]
            for x, y, kind in faults
        ],
        bool,
    )
    return int(near.any(axis=1).sum()), int((~near.any(axis=0)).sum())
