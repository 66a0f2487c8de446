"""Labelled defects, and which findings are theirs."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from fabinspect.inspectors.frames.labels import marking
from fabinspect.inspectors.frames.settings import Tool
from fabinspect_training.labels import Sample

Finding = Mapping[str, Any]


class MarkedDefect(NamedTuple):
    x_px: float
    y_px: float
    class_: str | None = None
    width_nm: float | None = None


def marks_of(sample: Sample, tool: Tool | None) -> list[MarkedDefect]:
    marks: Sequence[Mapping[str, Any]] = sample.marks(marking(tool))
    return [
        MarkedDefect(mark["x_px"], mark["y_px"], mark.get("class"), mark.get("width_nm")) for mark in marks
    ]


def pair_up(
    labels: Sequence[MarkedDefect], findings: Sequence[Finding], reach: float
) -> tuple[list[Finding | None], list[Finding]]:
    """Each label's strongest finding, if it has one; and the findings that are near no label."""

    def are_near(label: MarkedDefect, finding: Finding) -> bool:
        along_seam = finding.get("length_px", 0) if label.class_ == "seam" else 0
        distance = math.hypot(label.x_px - finding["x_px"], label.y_px - finding["y_px"])
        return bool(distance <= reach + along_seam)

    found = [
        max((each for each in findings if are_near(label, each)), key=lambda f: f["score"], default=None)
        for label in labels
    ]
    return found, [each for each in findings if not any(are_near(label, each) for label in labels)]
