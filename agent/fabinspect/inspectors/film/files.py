"""Spectra from instruments' exports and plain tables, and back."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fabinspect.errors import InputError
from fabinspect.inspection import Playback
from fabinspect.inspectors.film.reading import LIMITS, Spectrum
from fabinspect.strict import validate
from fabinspect.tables import column_key, read_table

if TYPE_CHECKING:
    from fabinspect.bundle import Bundle

OPTIONS: tuple[str, ...] = ()


def read_spectrum(path: Path) -> Spectrum:
    table = read_table(path, ("wavelength_nm",))
    fields = {name: table.numbers(name) for name in LIMITS if column_key(name) in table.columns}
    try:
        return validate(Spectrum, fields | {"delta_folded": "delta_folded" in table.columns})
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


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
