"""A defect, whichever method found it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import cv2
import numpy as np

from fabinspect.arrays import Map

BRIDGES = ("parallel_bridge", "perpendicular_bridge")
SCAN_CLASSES = (*BRIDGES, "particle", "seam")

MAX_DEFECTS = 2000  # of one measurement, strongest first
MAX_CROPS = 12
KEPT_CROPS = 100  # more than are shown, since peaks are joined later
CROP_SIDE = 41


@dataclass(frozen=True)
class Defect:
    x_px: float
    y_px: float
    class_: str
    score: float
    details: Mapping[str, float] = field(default_factory=dict)
    crop: Map | None = None  # [picture, row, column]

    def __str__(self) -> str:
        size = f" of {self.details['width_nm']:.0f} nm" if "width_nm" in self.details else ""
        return f"{self.class_.replace('_', ' ')}{size} at x {self.x_px:.0f}, y {self.y_px:.0f} px"

    def finding(self, certain_score: float, pixel_nm: float | None) -> dict[str, Any]:
        numbers = {"x_px": self.x_px, "y_px": self.y_px, "score": self.score, **self.details}
        if pixel_nm:
            numbers |= {"x_um": self.x_px * pixel_nm / 1000, "y_um": self.y_px * pixel_nm / 1000}
        rounded = {key: round(float(value), 3) for key, value in numbers.items()}
        return {"class": self.class_, "certain": bool(self.score >= certain_score), **rounded}

    def cropped(self, images: Sequence[Map], x: float, y: float) -> "Defect":
        crops = [cv2.getRectSubPix(image, (CROP_SIDE, CROP_SIDE), (float(x), float(y))) for image in images]
        return replace(self, crop=np.array(crops, np.float32))


def strongest(defects: Iterable[Defect]) -> list[Defect]:
    """In order of score, and bounded, however much of a wafer is bad."""
    ordered = sorted(defects, key=lambda defect: -defect.score)[:MAX_DEFECTS]
    return ordered[:KEPT_CROPS] + [replace(defect, crop=None) for defect in ordered[KEPT_CROPS:]]
