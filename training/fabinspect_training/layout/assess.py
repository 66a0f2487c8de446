"""Hotspots found against hotspots labelled."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fabinspect.bundle import Bundle
from fabinspect.inspection import Verdict
from fabinspect.inspectors.layout.labels import MATCH_NM
from fabinspect.inspectors.layout.settings import CLASSES
from fabinspect_training.layout.adaptation.marks import MarkedHotspot, marks_of
from fabinspect_training.trainers import Assessment, Case, Share


def matched(
    marks: Sequence[MarkedHotspot], hotspots: Sequence[Mapping[str, Any]]
) -> tuple[list[bool], list[bool]]:
    """Which marks lie on or near a hotspot of their class, and which hotspots have such a mark."""
    boxes_nm = np.array([hotspot["box_um"] for hotspot in hotspots]).reshape(-1, 4) * 1000
    classes = np.array([hotspot["class"] for hotspot in hotspots], str)
    captured, confirmed = [], np.zeros(len(hotspots), bool)
    for *place, class_name in marks:
        distance = np.linalg.norm(np.clip(place, boxes_nm[:, :2], boxes_nm[:, 2:]) - place, axis=1)
        near = (distance <= MATCH_NM) & (classes == class_name)
        captured.append(bool(near.any()))
        confirmed |= near
    return captured, confirmed.tolist()


def assess(bundle: Bundle, cases: Sequence[Case]) -> Assessment:
    captures: Counter[tuple[str, bool]] = Counter()
    alarms: Counter[tuple[str, bool]] = Counter()
    errors: list[float | None] = []
    is_bad = []
    for sample, outcome in cases:
        marks, hotspots = marks_of(sample), outcome.findings.get("hotspots", [])
        captured, confirmed = matched(marks, hotspots)
        captures.update((mark.class_name, hit) for mark, hit in zip(marks, captured, strict=True))
        alarms.update((hotspot["class"], not hit) for hotspot, hit in zip(hotspots, confirmed, strict=True))
        is_bad.append(bool(marks))
        is_answer = outcome.verdict not in (Verdict.INVALID, Verdict.INCOMPLETE)
        errors.append(captured.count(False) + confirmed.count(False) if is_answer else None)
    figures = {
        **_shares("capture", captures),  # of the marks
        **_shares("false_hotspots", alarms),  # of the hotspots reported
    }
    return Assessment(
        {k: share for k, share in figures.items() if share.trials},
        errors,
        "missed_or_false_hotspots",
        is_bad,
    )


def _shares(name: str, tally: Counter[tuple[str, bool]]) -> dict[str, Share]:
    by_class = {f"{name}_{k}": Share(tally[k, True], tally[k, True] + tally[k, False]) for k in CLASSES}
    return {name: Share(sum(share.hits for share in by_class.values()), tally.total()), **by_class}
