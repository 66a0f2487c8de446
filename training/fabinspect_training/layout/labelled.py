"""Labelled layouts: the hotspots that were really seen."""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from fabinspect.errors import InputError
from fabinspect.inspectors.layout.settings import CLASSES
from fabinspect.tables import read_table
from fabinspect_training.labels import Sample


class Label(NamedTuple):
    x_nm: float
    y_nm: float
    kind: str


def labels_of(sample: Sample) -> list[Label]:
    """An empty `hotspots` cell says that the layout printed clean."""
    path = sample.path("hotspots")
    return [] if path is None else _read(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=4096)  # qualification assesses the same samples hundreds of times
def _read(path: Path, modified_ns: int) -> list[Label]:
    table = read_table(path, required=("x_um", "y_um", "class"))
    kinds = [text.lower() for text in table.texts("class")]
    for row, kind in enumerate(kinds):
        if kind not in CLASSES:
            raise InputError(
                f"{table.where(row)}: class must be one of {', '.join(CLASSES)}, not {kind!r:.40}"
            )
    places = zip(table.numbers("x_um").tolist(), table.numbers("y_um").tolist(), kinds, strict=True)
    return [Label(x * 1000, y * 1000, kind) for x, y, kind in places]
