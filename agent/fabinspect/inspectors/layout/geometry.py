"""GDSII and OASIS files and polygon algebra. KLayout is GPL, and no other module imports it."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

import klayout.db as db
import numpy as np
from numpy.typing import NDArray

from fabinspect.errors import InputError
from fabinspect.inspectors.layout.raster import Edges
from fabinspect.inspectors.layout.reading import Box, suffix_of

CONTEXT_CELL = "$$$CONTEXT_INFO$$$"  # KLayout's own bookkeeping
MAX_SHAPES_A_UM2 = 15_000  # over any cell or array of a block's size; 8 nm dots have 4,000
BLOCK_UM2 = 256
COUNTED = 20_000  # shapes of a cell's own arrays, past which their number is estimated
PROBES = 32
MAX_NAMED = 250  # choices that an error lists
FINE_DBU_NM = 0.01
MIN_DBU_UM, MAX_DBU_UM = 1e-6, 1
MAX_COORDINATE = 2**31 - 1
PUNCTUATION = str.maketrans("(),;", "    ")

Polygon = NDArray[np.float64]
"""Its corners' x and y, in nm."""


class Stroke(NamedTuple):
    """One step of a drawing."""

    polygon: Polygon
    erases: bool = False


class Layer:
    """One layer of one cell of a file, in nm whatever the file's database unit."""

    def __init__(self, content: bytes, cell: str | None = None, layer: str | None = None) -> None:
        self._layout = _read(content)
        self._cell = _choose_cell(self._layout, cell)
        self._index = _choose_layer(self._layout, self._cell, layer)
        self._dbu_nm = self._layout.dbu * 1000
        self.cell = _name(self._cell)
        self.name = _layer_name(self._layout, self._index)
        box = self._cell.bbox(self._index)
        self.extent = Box(*(round(v * self._dbu_nm, 6) for v in (box.left, box.bottom, box.right, box.top)))
        self.shapes = _expanded_count(self._layout, self._cell, self._index)

    def is_empty(self, window: Box) -> bool:
        return self._cell.begin_shapes_rec_touching(self._index, self._box(window)).at_end()

    def edges(self, window: Box, *, inverted: bool = False) -> Edges:
        """The merged shapes in a window or, inverted, the spaces between them within the layer's extent."""
        box = self._box(window)
        shapes = db.Region(self._cell.begin_shapes_rec_touching(self._index, box))
        if inverted:
            return _edges(db.Region(box & self._cell.bbox(self._index)) - shapes, self._dbu_nm)
        return _edges((shapes & db.Region(box)).merged(), self._dbu_nm)

    def _box(self, window: Box) -> db.Box:
        corners = np.clip(np.array(window) / self._dbu_nm, -MAX_COORDINATE, MAX_COORDINATE)
        return db.Box(*map(int, np.floor(corners[:2])), *map(int, np.ceil(corners[2:])))


def outline(strokes: Iterable[Stroke]) -> Edges:
    return _edges(_region(strokes, FINE_DBU_NM), FINE_DBU_NM)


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


def _edges(merged: db.Region, dbu_nm: float) -> Edges:
    merged.merged_semantics = False
    edges = merged.edges()
    text = edges.to_s(edges.count()).translate(PUNCTUATION)  # far quicker than a loop over the edges
    return np.round(np.fromstring(text, np.int64, sep=" ").reshape(-1, 4) * dbu_nm, 6)


def _read(content: bytes) -> db.Layout:
    kind = {".gds": "GDSII", ".oas": "OASIS"}[suffix_of(content)]
    layout = db.Layout(False)  # not editable, so that arrays of shapes stay arrays
    options = db.LoadLayoutOptions()
    options.warn_level = 0  # warnings would go to standard output
    options.text_enabled = options.properties_enabled = False
    try:
        layout.read_bytes(content, options)
        layout.update()
    except (RuntimeError, UnicodeDecodeError) as error:
        if "topological_sort" in str(error):
            raise InputError(
                f"the {kind} file has a cell that places itself, directly or through others"
            ) from None
        problem = re.sub(r"(, in file.*)? in Layout\.\w+$", "", str(error))
        raise InputError(f"the {kind} file is cut short or damaged: {problem:.200}") from None
    if not MIN_DBU_UM <= layout.dbu <= MAX_DBU_UM:
        raise InputError(f"the database unit is {layout.dbu:g} um, outside {MIN_DBU_UM:g} to {MAX_DBU_UM:g}")
    return layout


def _choose_cell(layout: db.Layout, name: str | None) -> db.Cell:
    tops = [cell for cell in layout.top_cells() if _name(cell) != CONTEXT_CELL]
    choices = _listing([_name(cell) for cell in tops])
    if name is None and len(tops) != 1:
        raise InputError(f"the file has {len(tops)} top cells, so name one with `cell` (--cell): {choices}")
    cell = tops[0] if name is None else next((c for c in layout.each_cell() if _name(c) == name), None)
    if cell is None:
        raise InputError(f"the file has no cell {name!r:.80}; its top cells are: {choices}")
    missing = [_name(called) for called in map(layout.cell, cell.called_cells()) if called.is_ghost_cell()]
    if missing:
        raise InputError(f"{_name(cell)} places cells that the file does not define: {_listing(missing)}")
    return cell


def _choose_layer(layout: db.Layout, cell: db.Cell, name: str | None) -> int:
    indices = sorted(
        layout.layer_indexes(), key=lambda i: (layout.get_info(i).layer, layout.get_info(i).datatype)
    )
    drawn = {_layer_name(layout, i): i for i in indices if not cell.bbox(i).empty()}
    if not drawn:
        raise InputError(f"{_name(cell)} holds no polygons on any layer: it is empty, or has only text")
    choices = _listing(list(drawn))
    if name is None:
        if len(drawn) > 1:
            raise InputError(
                f"{_name(cell)} has {len(drawn)} drawn layers, so name one with `layer` (--layer): {choices}"
            )
        return next(iter(drawn.values()))
    numbers = re.fullmatch(r"\s*(\d{1,10})(?:\s*/\s*(\d{1,10}))?\s*", name)
    if not numbers:
        raise InputError(f"layer: give LAYER/DATATYPE, not {name!r:.40}; the drawn layers are: {choices}")
    key = f"{int(numbers[1])}/{int(numbers[2] or 0)}"
    if key not in drawn:
        raise InputError(f"{_name(cell)} has nothing on layer {key}; its drawn layers are: {choices}")
    return drawn[key]


def _expanded_count(layout: db.Layout, top: db.Cell, layer: int) -> float:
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
        raise InputError(f"{_name(cell)} expands to more than the limit of {MAX_SHAPES_A_UM2:,} shapes a um2")


def _name(cell: db.Cell) -> str:
    try:
        return cell.name
    except (RuntimeError, UnicodeDecodeError):
        return f"(cell {cell.cell_index()}, whose name is not UTF-8)"


def _layer_name(layout: db.Layout, index: int) -> str:
    info = layout.get_info(index)
    return f"{info.layer}/{info.datatype}"


def _listing(names: Sequence[str]) -> str:
    more = f" and {len(names) - MAX_NAMED} more" if len(names) > MAX_NAMED else ""
    return (", ".join(name[:80] for name in names[:MAX_NAMED]) or "none") + more
