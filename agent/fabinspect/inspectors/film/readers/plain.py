"""Tables with named columns, and a spectrometer's two bare columns of wavelength and reflectance."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from fabinspect.errors import InputError
from fabinspect.inspectors.film.readers.columns import understand
from fabinspect.tables import Table, column_key
from fabinspect.tables.header import find_table
from fabinspect.tables.numerals import is_number
from fabinspect.tables.table import make_table
from fabinspect.tables.text import cells_of, opening, separator_of

BARE_COLUMNS = ("wavelength_nm", "reflectance")
STAGE_ANGLES = ("theta", "phi")  # in a title, these may say how the wafer is turned

_FOOTER = re.compile(r"\W*+end\b\D*", re.IGNORECASE)  # such as `>>>>>End Spectral Data<<<<<`
_SETTING = re.compile(r"(?P<name>\D++)(?P<value>\d++(?:[.,]\d++)?)\s*+(°|deg\w*+)?\W*+", re.IGNORECASE)


def read(path: Path, lines: Sequence[str]) -> Table:
    uncommented = (i for i, line in enumerate(opening(lines)) if line.strip() and not line.startswith("#"))
    start = next(uncommented, 0)
    separator = separator_of(lines[start])
    cells = list(filter(None, cells_of(lines[start], separator)))
    if not cells or not all(map(is_number, cells)) or _has_names(path, lines[:start]):
        return _named(path, lines)
    if len(cells) != len(BARE_COLUMNS):
        raise InputError(
            f"{path} has {len(cells)} columns of numbers and no header: name them in a first row, "
            "such as wavelength_nm,angle_deg,psi_deg,delta_deg"
        )
    return make_table(path, BARE_COLUMNS, lines, separator, start)


def without_footer(lines: list[str]) -> list[str]:
    last = next(i for i in reversed(range(len(lines))) if lines[i].strip())
    return lines[:last] if last and _FOOTER.fullmatch(lines[last]) else lines


def angle_in(titles: Sequence[str]) -> float | None:
    """From a line above the table, such as `Angle of incidence: 70` or `AOI,70`."""
    for setting in filter(None, map(_SETTING.fullmatch, titles)):
        column = understand(name := column_key(setting["name"]))
        if column and column.field == "angle_deg" and name not in STAGE_ANGLES:
            return float(column.convert(np.array(float(setting["value"].replace(",", ".")))))
    return None


def _named(path: Path, lines: Sequence[str]) -> Table:
    return find_table(path, lines, lambda name: understand(name) is not None)


def _has_names(path: Path, comments: Sequence[str]) -> bool:
    """Whether a comment is the header, as numpy writes it."""
    return any(any(map(understand, _named(path, [comment]).columns)) for comment in comments)
