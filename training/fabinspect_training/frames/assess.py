"""Capture, false alarms, classes and widths against labels."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from fabinspect.bundle import Bundle
from fabinspect.inspection import Outcome, Verdict
from fabinspect.inspectors.frames.labels import reach_px
from fabinspect.inspectors.frames.settings import Settings
from fabinspect_training.frames.truth import Finding, MarkedDefect, marks_of, pair_up
from fabinspect_training.trainers import Assessment, Case, Share


def assess(bundle: Bundle, cases: Sequence[Case]) -> Assessment:
    tool = bundle.settings(Settings).tool
    return score([(marks_of(sample, tool), outcome) for sample, outcome in cases], reach_px(tool))


def score(cases: Sequence[tuple[Sequence[MarkedDefect], Outcome]], reach: float) -> Assessment:
    """A sample that got no answer misses all its defects."""
    pairs: list[tuple[MarkedDefect, Finding | None]] = []
    errors: list[float | None] = []
    false_alarms, area_px = 0, 0
    for labels, outcome in cases:
        found, false = pair_up(labels, outcome.findings.get("defects", []), reach)
        pairs += zip(labels, found, strict=True)
        false_alarms += len(false)
        area_px += outcome.findings.get("area_px", 0)
        answered = outcome.verdict in (Verdict.PASS, Verdict.FAIL)
        errors.append(found.count(None) + len(false) if answered else None)
    figures: dict[str, Any] = {
        "capture": Share(sum(found is not None for _, found in pairs), len(pairs)),
        "false_defects": false_alarms,
        "false_alarms_per_megapixel": false_alarms / area_px * 1e6 if area_px else None,
        "width_rmse_nm": _width_rmse_nm(pairs),
        "confusion": _confusion(pairs),
    }
    return Assessment(figures, errors, "missed_or_false_defects", [bool(labels) for labels, _ in cases])


def _width_rmse_nm(pairs: Sequence[tuple[MarkedDefect, Finding | None]]) -> float | None:
    squares = [
        (found["width_nm"] - label.width_nm) ** 2
        for label, found in pairs
        if found and "width_nm" in found and label.width_nm
    ]
    return math.sqrt(sum(squares) / len(squares)) if squares else None


def _confusion(pairs: Sequence[tuple[MarkedDefect, Finding | None]]) -> dict[str, dict[str, int]]:
    """Counts by labelled class, then by found class."""
    rows: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for label, found in pairs:
        rows[label.class_ or "defect"][found["class"] if found else "missed"] += 1
    return {class_: dict(row) for class_, row in sorted(rows.items())}
