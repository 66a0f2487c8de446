"""Reading a GDSII or OASIS file, and choosing its cell and layer."""

import re
from collections.abc import Sequence

import klayout.db as db

from fabinspect.errors import InputError
from fabinspect.inspectors.layout.reading import suffix_of

CONTEXT_CELL = "$$$CONTEXT_INFO$$$"  # KLayout's own bookkeeping
MAX_NAMED = 250  # choices that an error lists
MIN_DBU_UM, MAX_DBU_UM = 1e-6, 1


def read_layout(content: bytes) -> db.Layout:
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


def choose_cell(layout: db.Layout, name: str | None) -> db.Cell:
    tops = [cell for cell in layout.top_cells() if cell_name(cell) != CONTEXT_CELL]
    choices = _listing([cell_name(cell) for cell in tops])
    if name is None and len(tops) != 1:
        raise InputError(f"the file has {len(tops)} top cells, so name one with `cell` (--cell): {choices}")
    cell = tops[0] if name is None else next((c for c in layout.each_cell() if cell_name(c) == name), None)
    if cell is None:
        raise InputError(f"the file has no cell {name!r:.80}; its top cells are: {choices}")
    missing = [
        cell_name(called) for called in map(layout.cell, cell.called_cells()) if called.is_ghost_cell()
    ]
    if missing:
        raise InputError(f"{cell_name(cell)} places cells that the file does not define: {_listing(missing)}")
    return cell


def choose_layer(layout: db.Layout, cell: db.Cell, name: str | None) -> int:
    indices = sorted(
        layout.layer_indexes(), key=lambda i: (layout.get_info(i).layer, layout.get_info(i).datatype)
    )
    drawn = {layer_name(layout, i): i for i in indices if not cell.bbox(i).empty()}
    if not drawn:
        raise InputError(f"{cell_name(cell)} holds no polygons on any layer: it is empty, or has only text")
    choices = _listing(list(drawn))
    if name is None:
        if len(drawn) > 1:
            raise InputError(
                f"{cell_name(cell)} has {len(drawn)} drawn layers, so name one with `layer` (--layer): "
                f"{choices}"
            )
        return next(iter(drawn.values()))
    numbers = re.fullmatch(r"\s*(\d{1,10})(?:\s*/\s*(\d{1,10}))?\s*", name)
    if not numbers:
        raise InputError(f"layer: give LAYER/DATATYPE, not {name!r:.40}; the drawn layers are: {choices}")
    key = f"{int(numbers[1])}/{int(numbers[2] or 0)}"
    if key not in drawn:
        raise InputError(f"{cell_name(cell)} has nothing on layer {key}; its drawn layers are: {choices}")
    return drawn[key]


def cell_name(cell: db.Cell) -> str:
    try:
        return cell.name
    except (RuntimeError, UnicodeDecodeError):
        return f"(cell {cell.cell_index()}, whose name is not UTF-8)"


def layer_name(layout: db.Layout, index: int) -> str:
    info = layout.get_info(index)
    return f"{info.layer}/{info.datatype}"


def _listing(names: Sequence[str]) -> str:
    more = f" and {len(names) - MAX_NAMED} more" if len(names) > MAX_NAMED else ""
    return (", ".join(name[:80] for name in names[:MAX_NAMED]) or "none") + more
