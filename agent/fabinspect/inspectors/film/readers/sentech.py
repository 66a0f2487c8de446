"""Sentech SpectraRay's text export.

Its header is `; WAVELENGTH` and then each angle twice, over that angle's columns of psi and delta.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from fabinspect.errors import InputError
from fabinspect.tables import Table, column_key
from fabinspect.tables.table import make_table
from fabinspect.tables.text import opening, separator_of

_HEADER = re.compile(
    r"\s*;\s*(?P<axis>wavelength|energy|ev|wavenumber)(?P<angles>(\s+\d[\d.,]*)+)\s*", re.IGNORECASE
)


def recognises(lines: Sequence[str]) -> bool:
    return any(";" in line and _HEADER.fullmatch(line) for line in opening(lines))


def read(path: Path, lines: Sequence[str]) -> Table:
    index, header = next(
        (i, match) for i, line in enumerate(opening(lines)) if (match := _HEADER.fullmatch(line))
    )
    angles = header["angles"].split()
    if angles[::2] != angles[1::2] or 2 * len(set(angles)) != len(angles):
        raise InputError(
            f"{path}, row {index + 1}: each angle must head two columns, psi and delta. "
            "Export those, and no Mueller matrix or other curves"
        )
    names = [column_key(f"{name} {angle}") for angle in angles[::2] for name in ("psi", "delta")]
    separator = separator_of(next(filter(str.strip, lines[index + 1 :]), ""))
    return make_table(path, [header["axis"].lower(), *names], lines, separator, index + 1)
