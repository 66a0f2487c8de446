"""J.A. Woollam's text format, from WVASE and CompleteEASE, which other makers' software also writes.

Comment lines come first, then a line with the unit of wavelength, then rows of wavelength, angle, psi,
delta and perhaps their errors. A row of another sort begins with its tag, such as `dpolE` for
depolarisation. `TRIG` after the unit means tan(psi) and cos(delta).
"""

import re
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path

from fabinspect.errors import InputError
from fabinspect.inspectors.film.readers.columns import WAVELENGTH_UNITS
from fabinspect.tables import Table, column_key, listed
from fabinspect.tables.numerals import is_number
from fabinspect.tables.table import make_table
from fabinspect.tables.text import SPACES, cells_of, holds_data, opening, separator_of

MAX_COMMENTS = 12  # lines above the unit
ELLIPSOMETRY, UNPOLARISED_REFLECTANCE = "e", "ur"

_UNIT_LINE = re.compile(rf"(?P<unit>{'|'.join(WAVELENGTH_UNITS)})(?P<trig>_trig)?(?P<names>_psi_delta)?")
_WAVELENGTH_HEADER = re.compile(r"\W*(wavelength|energy)[,;\t]", re.IGNORECASE)
_ANY_TAG = r"(?!nan|inf)[a-z]+\d*"


def recognises(lines: Sequence[str]) -> bool:
    return _heading(lines) is not None


def read(path: Path, lines: Sequence[str]) -> Table:
    found = _heading(lines)
    assert found, "only a file that was recognised is read"
    index, heading, separator = found
    if any("TransmissionMeas=1" in line for line in lines[:index]):
        raise InputError(f"{path} was measured in transmission, and films are fitted in reflection")
    body, is_data = "\n".join(["", *lines[index + 1 :]]), partial(holds_data, separator=separator)
    measured = ["tan_psi", "cos_delta"] if heading["trig"] else ["psi", "delta"]
    rows = _only(ELLIPSOMETRY, body, separator)
    if not any(map(is_data, rows)):
        rows, measured = _only(UNPOLARISED_REFLECTANCE, body, separator), ["reflectance"]
    if not any(map(is_data, rows)):
        tags = dict.fromkeys(re.findall(_start(_ANY_TAG, separator), body.lower()))
        raise InputError(
            f"{path} has no rows of psi and delta (E) or of unpolarised reflectance (uR), "
            f"only {listed(list(tags))}"
        )
    width, last_width = (len(cells_of(next(filter(is_data, each)), separator)) for each in (rows, rows[::-1]))
    columns = [f"wavelength_{heading['unit']}", "angle", *measured]
    errors = [""] * (width - len(columns))  # unnamed, so unread
    table = make_table(path, columns + errors, [*lines[:index], *rows], separator, index + 1)
    if last_width < width and len(table):
        raise InputError(f"{table.where(-1)} is shorter than the first: was the file cut off?")
    return table


def _only(tag: str, body: str, separator: str) -> list[str]:
    """The lines with that tag taken off, and with those of any other emptied."""
    others_emptied = re.sub(_start(rf"(?!{tag}\b){_ANY_TAG}", separator) + ".*", "\n", body)
    return re.sub(_start(tag, separator), "\n", others_emptied).split("\n")


def _start(tag: str, separator: str) -> str:
    """A pattern for the start of a line whose first cell is the tag."""
    blank, after = (r'[ \t"]', r"[ \t]") if separator == SPACES else ('[ "]', re.escape(separator))
    return rf'(?im)\n{blank}*+({tag})"?(?: *{after}| *$)'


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
