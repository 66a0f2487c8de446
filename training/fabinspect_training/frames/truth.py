"""Labelled defects, and which findings are theirs."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from fabinspect.errors import InputError
from fabinspect.tables import number_in, read_table
from fabinspect_training.labels import Sample

Finding = Mapping[str, Any]


class Label(NamedTuple):
    x_px: float
    y_px: float
    kind: str | None = None
    width_nm: float | None = None


def labels_of(sample: Sample) -> list[Label]:
    path = sample.path("defects")
    if path is None:
        return []
    table = read_table(path, required=("x_px", "y_px"))
    kinds, widths = (
        table.texts(column) if column in table.columns else [""] * len(table)
        for column in ("class", "width_nm")
    )
    labels = []
    for row, (x_px, y_px) in enumerate(zip(table.numbers("x_px"), table.numbers("y_px"), strict=True)):
        cell, where = widths[row].strip(), table.where(row)
        width_nm = number_in(cell, "width_nm", table.decimal_mark, where) if cell else None
        if width_nm is not None and width_nm <= 0:
            raise InputError(f"{where}: width_nm must be over 0, or empty where it is not known")
        labels.append(Label(float(x_px), float(y_px), kinds[row].strip().lower() or None, width_nm))
    return labels


def pair_up(
    labels: Sequence[Label], findings: Sequence[Finding], reach: float
) -> tuple[list[Finding | None], list[Finding]]:
    """Each label's strongest finding, if it has one; and the findings that are near no label."""

    def are_near(label: Label, finding: Finding) -> bool:
        along_seam = finding.get("length_px", 0) if label.kind == "seam" else 0
        distance = math.hypot(label.x_px - finding["x_px"], label.y_px - finding["y_px"])
        return bool(distance <= reach + along_seam)

    found = [
        max((each for each in findings if are_near(label, each)), key=lambda f: f["score"], default=None)
        for label in labels
    ]
    return found, [each for each in findings if not any(are_near(label, each) for label in labels)]
