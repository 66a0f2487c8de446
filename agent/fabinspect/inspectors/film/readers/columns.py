"""From a table's named columns, in any of the field's units, to a spectrum."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from fabinspect.arrays import Array
from fabinspect.errors import InputError, located
from fabinspect.inspectors.film.reading import FORMS, ImpossibleValueError, Spectrum, checked_peak
from fabinspect.strict import validate
from fabinspect.tables import Table, listed

Conversion = Callable[[Array], Array]

HC_EV_NM = 1239.84198433  # Planck's constant times the speed of light, exact in the SI
COSINE_MARGIN = 0.1  # how far noise may take a measured cosine past 1
ANGLE_APART_NM = 1e6  # a degree, so that wavelength and angle sort as one number


def _unchanged(values: Array) -> Array:
    return values


def _from_cosine(cosine: Array) -> Array:
    return np.degrees(np.arccos(np.where(abs(cosine) <= 1 + COSINE_MARGIN, cosine.clip(-1, 1), np.nan)))


class Spelling(NamedTuple):
    field: str  # of a Spectrum
    name: str  # a pattern for the column's name
    units: Mapping[str, Conversion]  # by a pattern for what follows the name


WAVELENGTH_UNITS: Mapping[str, Conversion] = {
    "nm|nanomet(er|re)s?": _unchanged,
    "a|ang|angstroms?": lambda angstroms: angstroms / 10,
    "um|microns?|micromet(er|re)s?": lambda um: um * 1000,
    "ev": lambda ev: HC_EV_NM / ev,
    "1_cm|cm_1": lambda wavenumber: 1e7 / wavenumber,
}
_ANGLE_UNITS: Mapping[str, Conversion] = {"|deg|degrees?": _unchanged, "rad|radians?": np.degrees}

SPELLINGS = (
    Spelling("wavelength_nm", "wave_?lengths?|lambda|wvl|wl", {"": _unchanged, **WAVELENGTH_UNITS}),
    Spelling("wavelength_nm", "(photon_)?energy|e", {"|ev": WAVELENGTH_UNITS["ev"]}),
    Spelling("wavelength_nm", "wavenumber", {"|1_cm|cm_1": WAVELENGTH_UNITS["1_cm|cm_1"]}),
    Spelling("wavelength_nm", "(?!a$)", WAVELENGTH_UNITS),  # the unit alone, but a lone A may be anything
    Spelling("angle_deg", "aoi|theta|phi|(inciden(t|ce)_)?angle(_of_incidence)?", _ANGLE_UNITS),
    Spelling("psi_deg", "psi", _ANGLE_UNITS),
    Spelling("psi_deg", "tan_?psi", {"": lambda tangent: np.degrees(np.arctan(tangent))}),
    Spelling("delta_deg", "delta|del", _ANGLE_UNITS),
    Spelling("delta_deg", "cos_?del(ta)?", {"": _from_cosine}),
    *(Spelling(field, field.lower(), {"": _unchanged}) for field in "NCS"),
    Spelling("reflectance", "reflectance|reflectivity|r", {"": _unchanged, "percent|pct": lambda r: r / 100}),
    Spelling("reflectance", "percent_r", {"": lambda r: r / 100}),
)
_NAMES = [
    (re.compile(rf"({name})(_(?P<angle>\d+(_\d+)?)(_deg)?)??(^|_|$)({unit})"), field, convert)
    for field, name, units in SPELLINGS
    for unit, convert in units.items()
]


class Column(NamedTuple):
    name: str
    field: str
    convert: Conversion
    angle_deg: float | None  # where the name gives it, as `Psi (65.0°)` does


Columns = Mapping[tuple[str, float | None], Column]  # by field and angle


@lru_cache(256)
def understand(name: str) -> Column | None:
    for pattern, field, convert in _NAMES:
        if match := pattern.fullmatch(name):
            angle_deg = float(match["angle"].replace("_", ".")) if match["angle"] else None
            return Column(name, field, convert, angle_deg)
    return None


def spectrum_in(table: Table, angle_deg: float | None = None) -> Spectrum:
    """`angle_deg` serves if the table has none."""
    columns = _columns_to_read(table)
    if not len(table):
        raise InputError(f"{table.source} has no rows of data")
    angles = [angle for _, angle in columns if angle is not None]
    blocks = [_block(table, columns, angle) for angle in dict.fromkeys(angles) or [None]]
    if any(block.keys() != blocks[0].keys() for block in blocks):
        raise InputError(f"{table.source}: every angle needs the same columns")
    fields: dict[str, Any] = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
    _refuse_repeats(table, fields["wavelength_nm"], fields.get("angle_deg", 0))
    fields.setdefault("angle_deg", angle_deg)
    fields["delta_folded"] = any(column.convert is _from_cosine for column in columns.values()) or (
        "delta_folded" in table.columns and bool(table.numbers("delta_folded").any())
    )
    with located(table.source):
        return validate(Spectrum, fields)


def _columns_to_read(table: Table) -> Columns:
    """Of several forms, the first; of two columns for one field, the one that needs no conversion."""
    known = sorted(filter(None, map(understand, table.columns)), key=lambda c: c.convert is _unchanged)
    if (
        table.columns
        and table.columns[0].endswith("_nm")
        and all(column.field != "wavelength_nm" for column in known)
    ):
        known.append(Column(table.columns[0], "wavelength_nm", _unchanged, None))  # in any language
    fields = {column.field for column in known}
    form = next((form for form in FORMS if fields.issuperset(form)), None)
    if form is None or "wavelength_nm" not in fields:
        raise InputError(
            f"{table.source} is not a spectrum: it needs wavelength_nm with psi_deg and delta_deg, "
            f"or with N, C and S, or with reflectance; its columns are {listed(table.columns)}"
        )
    return {(c.field, c.angle_deg): c for c in known if c.field in ("wavelength_nm", "angle_deg", *form)}


def _block(table: Table, columns: Columns, angle_deg: float | None) -> dict[str, Array]:
    """The fields at one angle named in the header."""
    fields = {c.field: _values(table, c) for c in columns.values() if c.angle_deg in (None, angle_deg)}
    return fields if angle_deg is None else fields | {"angle_deg": np.full(len(table), angle_deg)}


def _values(table: Table, column: Column) -> Array:
    numbers = table.numbers(column.name)
    with np.errstate(all="ignore"):
        values = column.convert(numbers)
    if not (finite := np.isfinite(values)).all():
        row = int(finite.argmin())
        raise InputError(f"{table.where(row)}: {column.name} cannot be {numbers[row]:g}")
    try:
        checked_peak(column.field, values)
    except ImpossibleValueError as error:
        raise InputError(f"{table.where(error.index)}: {error.problem}") from None
    return values


def _refuse_repeats(table: Table, wavelength_nm: Array, angle_deg: Array) -> None:
    """Sites stacked in one file would be fitted as one film. Overlapping detectors repeat few rows."""
    keys = np.sort(wavelength_nm + ANGLE_APART_NM * angle_deg)
    distinct = 1 + np.count_nonzero(keys[1:] != keys[:-1])
    if distinct <= len(wavelength_nm) / 2:
        raise InputError(
            f"{table.source} holds each wavelength {len(wavelength_nm) / distinct:.0f} times: "
            "add the column angle_deg if the angle differs, or save each site and time to its own file"
        )
