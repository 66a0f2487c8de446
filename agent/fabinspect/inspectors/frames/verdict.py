"""From what a method found to a verdict."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

import numpy as np

from fabinspect.inspection import Measure, Outcome, Verdict
from fabinspect.inspectors.frames.defects import MAX_CROPS, Defect, strongest
from fabinspect.inspectors.frames.settings import Settings

UNCALIBRATED = 1.5  # times the usual score, which the strongest defect then needs to fail a measurement


@dataclass(frozen=True)
class Haul:
    """All that a method found in one measurement."""

    defects: Sequence[Defect]
    area_px: float
    pixel_nm: float | None
    evidence: Mapping[str, Any] = field(default_factory=dict)
    findings: Mapping[str, Any] = field(default_factory=dict)
    caveat: str | None = None  # why it cannot pass, even with no defect
    misfit: float | None = None
    is_calibrated: bool = True  # false where the tool's state gives false peaks that no build has seen


def judge(haul: Haul, settings: Settings) -> Outcome:
    threshold = settings.certain_score(haul.area_px)
    defects = strongest(haul.defects)
    if not haul.is_calibrated and all(defect.score < UNCALIBRATED * threshold for defect in defects):
        threshold *= UNCALIBRATED
    certain = [defect for defect in defects if defect.score >= threshold]
    verdict, reason, cause = Verdict.PASS, None, None
    if certain:
        count = "a" if len(certain) == 1 else f"{len(certain)} certain defects; the strongest is a"
        verdict, reason, cause = Verdict.FAIL, f"{count} {certain[0]}", "defects"
    elif haul.caveat:
        verdict, reason, cause = Verdict.REVIEW, haul.caveat, "image"
    findings = {
        "defects": [defect.finding(threshold, haul.pixel_nm) for defect in defects],
        "area_px": round(haul.area_px),
        **({"area_um2": round(haul.area_px * (haul.pixel_nm / 1000) ** 2, 3)} if haul.pixel_nm else {}),
        "certain_score": round(threshold, 3),
        **haul.findings,
    }
    measures = {
        "defects": Measure(len(defects), is_count=True),
        "certain_defects": Measure(len(certain), high=0, is_count=True),
    }
    doubt = math.exp(-abs(defects[0].score - threshold)) if defects else 0.0
    crops = takewhile(lambda crop: crop is not None, (defect.crop for defect in defects[:MAX_CROPS]))
    evidence = {**haul.evidence, "crops": np.array(list(crops), np.float16)}
    return Outcome(verdict, reason, cause, findings, measures, haul.misfit, doubt, evidence)
