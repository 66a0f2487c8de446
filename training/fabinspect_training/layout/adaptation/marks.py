"""The hotspots that were really seen on a layout's wafers."""

from typing import NamedTuple

from fabinspect.inspectors.layout.labels import MARKING
from fabinspect_training.labels import Sample


class MarkedHotspot(NamedTuple):
    x_nm: float
    y_nm: float
    class_name: str


def marks_of(sample: Sample) -> list[MarkedHotspot]:
    return [
        MarkedHotspot(float(mark["x_um"]) * 1000, float(mark["y_um"]) * 1000, str(mark["class"]))
        for mark in sample.marks(MARKING)
    ]
