"""J.A. Woollam's text format, from WVASE and CompleteEASE, which other makers' software also writes.

Comment lines come first, then a line with the unit of wavelength, then rows of wavelength, angle, psi,
delta and perhaps their errors. A row of another sort begins with its tag, such as `dpolE` for
depolarisation. `TRIG` after the unit means tan(psi) and cos(delta).
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from fabinspect.errors import InputError
from fabinspect.inspectors.film.readers.columns import WAVELENGTH_UNITS
from fabinspect.numerals import is_number
from fabinspect.tables import (
    Rows,
    Table,
    cells_of,
    column_key,
    listed,
    make_table,
    opening,
    separator_of,
    split_rows,
)

MAX_COMMENTS = 12  # lines above the unit
ELLIPSOMETRY, UNPOLARISED_REFLECTANCE = "e", "ur"

_UNIT_LINE = re.compile(rf"(?P<unit>{'|'.join(WAVELENGTH_UNITS)})(?P<trig>_trig)?(?P<names>_psi_delta)?")
_WAVELENGTH_HEADER = re.compile(r"\W*(wavelength|energy)[,;\t]", re.IGNORECASE)
_TAG = re.compile(r" *(?!nan|inf)([a-z]+\d*) *", re.IGNORECASE)


def recognises(lines: Sequence[str]) -> bool:
    return _heading(lines) is not None


def read(path: Path, lines: Sequence[str]) -> Table:
    found = _heading(lines)
    assert found, "only a file that was recognised is read"
    index, heading, separator = found
    if any("TransmissionMeas=1" in line for line in lines[:index]):
        raise InputError(f"{path} was measured in transmission, and films are fitted in reflection")
    by_tag: defaultdict[str, Rows] = defaultdict(dict)
    for number, cells in split_rows(path, lines, separator, start=index + 1).items():
        if tag := _TAG.fullmatch(cells[0]):
            by_tag[tag[1].lower()][number] = cells[1:]
        else:
            by_tag[ELLIPSOMETRY][number] = cells
    if ELLIPSOMETRY in by_tag:
        rows = by_tag[ELLIPSOMETRY]
        measured = ["tan_psi", "cos_delta"] if heading["trig"] else ["psi", "delta"]
    elif UNPOLARISED_REFLECTANCE in by_tag:
        rows, measured = by_tag[UNPOLARISED_REFLECTANCE], ["reflectance"]
    else:
        raise InputError(
            f"{path} has no rows of psi and delta (E) or of unpolarised reflectance (uR), "
            f"only {listed(list(by_tag))}"
        )
    width, last = len(rows[min(rows)]), max(rows)
    if len(rows[last]) < width:
        raise InputError(f"{path}, row {last} is shorter than the first: was the file cut off?")
    columns = [f"wavelength_{heading['unit']}", "angle", *measured]
    errors = [""] * (width - len(columns))  # unnamed, so unread
    return make_table(path, columns + errors, rows, separator)


def _heading(lines: Sequence[str]) -> tuple[int, re.Match[str], str] | None:
    """Where the unit stands, what its line says, and the separator of the row under it."""
    filled = [(i, line) for i, line in enumerate(opening(lines[:MAX_COMMENTS])) if line.strip(" \t,;")]
    for (index, line), (_, row) in pairwise(filled):
        heading = _UNIT_LINE.fullmatch(column_key(line))
        # Under a header, `nm` is a row of units.
        if heading and not (index and _WAVELENGTH_HEADER.match(lines[index - 1])):
            separator = separator_of(row)
            numbers = sum(map(is_number, cells_of(row, separator)))
            if numbers > 3 or (numbers == 3 and not heading["names"]):  # else `nm Psi Delta` is a header
                return index, heading, separator
    return None
