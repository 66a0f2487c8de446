"""Finding a table's header among its titles, and its row of units."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from fabinspect.errors import InputError
from fabinspect.tables.names import column_key, listed
from fabinspect.tables.numerals import is_number
from fabinspect.tables.table import Table, make_table
from fabinspect.tables.text import SEPARATORS, SPACES, cells_of, opening, read_lines, split_rows

_DIGITS_ALIKE = str.maketrans("123456789", "0" * 9)
_LETTER = re.compile(r"[^\W\deE]")  # but for the e of an exponent
_UNITS = {"nm", "um", "mm", "a", "angstrom", "angstroms", "ev", "deg", "degrees", "rad", "px", "percent"}


def read_table(path: Path, required: Sequence[str] = ()) -> Table:
    """The table under the row that names most of the `required` columns. It may have no rows."""
    wanted = set(map(column_key, required))
    table = find_table(path, read_lines(path), wanted.__contains__)
    if missing := [name for name in required if column_key(name) not in table.columns]:
        raise InputError(f"{path} has no column {listed(missing)}; its columns are {listed(table.columns)}")
    return table


def find_table(source: Path, lines: Sequence[str], is_wanted: Callable[[str], bool]) -> Table:
    """The table under the likeliest header: the line with most wanted names, then with most names."""
    best, header, separator = (-1, False, 0), 0, ","
    first_lines = opening(lines)
    shapes = "\n".join(first_lines).translate(_DIGITS_ALIKE).split("\n")
    for index in map(shapes.index, dict.fromkeys(shapes)):  # rows that differ only in digits score alike
        line = first_lines[index]
        if not _LETTER.search(line) or line.lower().startswith(("sep=", '"sep=')):
            continue
        for candidate in SEPARATORS:
            names = [column_key(cell) for cell in cells_of(line, candidate) if not is_number(cell)]
            score = (sum(map(is_wanted, set(names))), candidate != SPACES, sum(map(bool, names)))
            if score > best:
                best, header, separator = score, index, candidate
    columns = [column_key(cell) for cell in cells_of(lines[header].lstrip("#"), separator)]
    number, cells = next(split_rows(source, lines, separator, header + 1), (0, ()))
    if units := _units_in(cells):
        header = number - 1
        for index, (name, unit) in enumerate(zip(columns, units, strict=False)):
            if unit in _UNITS and not f"_{name}".endswith(f"_{unit}"):
                columns[index] = f"{name}_{unit}"
    return make_table(source, columns, lines, separator, header + 1)


def _units_in(cells: Sequence[str]) -> list[str]:
    """The units in a row such as `nm,deg,-`, or nothing if the row is data."""
    units = [column_key(cell) for cell in cells]
    sure = sum(unit in _UNITS and unit != "a" for unit in units)  # an A may be a lot's name
    only_units = all(unit in _UNITS or not unit for unit in units)
    return units if only_units or (sure > 1 and not any(map(is_number, cells))) else []
