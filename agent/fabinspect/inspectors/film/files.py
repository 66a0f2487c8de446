"""Spectra from instruments' exports and plain tables, and back."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fabinspect.inspection import Playback
from fabinspect.inspectors.film.readers import accurion, plain, sentech, woollam
from fabinspect.inspectors.film.readers.columns import spectrum_in
from fabinspect.inspectors.film.reading import LIMITS, Spectrum
from fabinspect.tables.text import opening, read_lines

if TYPE_CHECKING:
    from fabinspect.bundle import Bundle

OPTIONS: tuple[str, ...] = ()
VENDORS = (woollam, sentech, accurion)


def read_spectrum(path: Path) -> Spectrum:
    """Read a file by what it holds, whatever its name."""
    lines = read_lines(path)
    vendor = next((vendor for vendor in VENDORS if vendor.recognises(lines)), plain)
    table = vendor.read(path, plain.without_footer(lines))
    titles = lines[: table.line_numbers[0] - 1] if len(table) else []
    return spectrum_in(table, plain.angle_in(opening(titles)))


def play(path: Path, bundle: "Bundle", options: Mapping[str, str]) -> Playback:
    yield read_spectrum(path)


def save(readings: Iterable[Spectrum], stem: Path) -> dict[str, str]:
    [spectrum] = readings
    columns = {name: values for name in LIMITS if (values := getattr(spectrum, name)) is not None}
    if spectrum.delta_folded:
        columns["delta_folded"] = 1
    path = stem.with_name(f"{stem.name}.csv")
    rows = np.column_stack(np.broadcast_arrays(*columns.values()))
    np.savetxt(path, rows, fmt="%s", delimiter=",", header=",".join(columns), comments="")
    return {"file": path.name}
