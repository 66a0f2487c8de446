"""Defects, and the verdict that a list of them earns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any

import cv2
import numpy as np

from fabinspect.inspection import Measure, Outcome, Verdict
from fabinspect.inspectors.frames.arrays import Map
from fabinspect.inspectors.frames.settings import Settings

MAX_DEFECTS = 2000  # of one measurement, strongest first
MAX_CROPS = 12
KEPT_CROPS = 100  # more than are shown, since peaks are joined later
CROP_SIDE = 41


@dataclass(frozen=True)
class Defect:
    x_px: float
    y_px: float
    kind: str
    score: float
    details: Mapping[str, float] = field(default_factory=dict)
    crop: Map | None = None  # [picture, row, column]

    def __str__(self) -> str:
        size = f" of {self.details['width_nm']:.0f} nm" if "width_nm" in self.details else ""
        return f"{self.kind.replace('_', ' ')}{size} at x {self.x_px:.0f}, y {self.y_px:.0f} px"

    def finding(self, certain_score: float, pixel_nm: float | None) -> dict[str, Any]:
        numbers = {"x_px": self.x_px, "y_px": self.y_px, "score": self.score, **self.details}
        if pixel_nm:
            numbers |= {"x_um": self.x_px * pixel_nm / 1000, "y_um": self.y_px * pixel_nm / 1000}
        rounded = {key: round(float(value), 3) for key, value in numbers.items()}
        return {"class": self.kind, "certain": bool(self.score >= certain_score), **rounded}

    def cropped(self, images: Sequence[Map], x: float, y: float) -> "Defect":
        crops = [cv2.getRectSubPix(image, (CROP_SIDE, CROP_SIDE), (float(x), float(y))) for image in images]
        return replace(self, crop=np.array(crops, np.float32))


def strongest(defects: Iterable[Defect]) -> list[Defect]:
    """In order of score, and bounded, however much of a wafer is bad."""
    ordered = sorted(defects, key=lambda defect: -defect.score)[:MAX_DEFECTS]
    return ordered[:KEPT_CROPS] + [replace(defect, crop=None) for defect in ordered[KEPT_CROPS:]]


@dataclass(frozen=True)
class Survey:
    """All that a detector found, before it is judged."""

    defects: Sequence[Defect]
    area_px: float
    pixel_nm: float | None
    evidence: Mapping[str, Any] = field(default_factory=dict)
    findings: Mapping[str, Any] = field(default_factory=dict)
    caveat: str | None = None  # why it cannot pass, even with no defect
    misfit: float | None = None

    def judged(self, settings: Settings) -> Outcome:
        threshold = settings.tail.certain(settings.limits, self.area_px / 1e6)
        defects = strongest(self.defects)
        certain = [defect for defect in defects if defect.score >= threshold]
        verdict, reason, cause = Verdict.PASS, None, None
        if certain:
            count = "a" if len(certain) == 1 else f"{len(certain)} certain defects; the strongest is a"
            verdict, reason, cause = Verdict.FAIL, f"{count} {certain[0]}", "defects"
        elif self.caveat:
            verdict, reason, cause = Verdict.REVIEW, self.caveat, "image"
        findings = {
            "defects": [defect.finding(threshold, self.pixel_nm) for defect in defects],
            "area_px": round(self.area_px),
            **({"area_um2": round(self.area_px * (self.pixel_nm / 1000) ** 2, 3)} if self.pixel_nm else {}),
            "certain_score": round(threshold, 3),
            **self.findings,
        }
        measures = {
            "defects": Measure(len(defects), is_count=True),
            "certain_defects": Measure(len(certain), high=0, is_count=True),
        }
        doubt = float(np.exp(-abs(defects[0].score - threshold))) if defects else 0.0
        crops = takewhile(lambda crop: crop is not None, (defect.crop for defect in defects[:MAX_CROPS]))
        evidence = {**self.evidence, "crops": np.array(list(crops), np.float16)}
        return Outcome(verdict, reason, cause, findings, measures, self.misfit, doubt, evidence)
