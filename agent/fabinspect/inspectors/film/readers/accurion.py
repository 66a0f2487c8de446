"""Accurion's EP4 data file: a row of names and a row of units, each beginning with `#`, then the points."""

from collections.abc import Sequence
from pathlib import Path

from fabinspect.tables import Table, column_key
from fabinspect.tables.header import find_table

NAMES = {"lambda", "aoi", "psi", "delta"}
MEAN_ZONE, SPREAD_ZONE = 0, 5  # the nulling zones themselves are 1 to 4


def recognises(lines: Sequence[str]) -> bool:
    return lines[0].startswith("#") and set(column_key(lines[0]).split("_")) >= NAMES


def read(path: Path, lines: Sequence[str]) -> Table:
    table = find_table(path, lines, NAMES.__contains__)
    if "zone" in table.columns:
        zones = table.numbers("zone")
        table = table.keep(list(zones == MEAN_ZONE if MEAN_ZONE in zones else zones != SPREAD_ZONE))
    # The instrument writes NaN where it found no null.
    measured = [index for index, name in enumerate(table.columns) if name.startswith(("psi", "delta"))]
    return table.keep([all(row[index].strip().lower() != "nan" for index in measured) for row in table.rows])
