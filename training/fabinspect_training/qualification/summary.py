"""A trial as the content of `report.json`."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from fabinspect.inspection import Verdict
from fabinspect_training.qualification.cautions import cautions, trained_on
from fabinspect_training.qualification.intervals import CONFIDENCE, exact_interval, intervals, value_of
from fabinspect_training.qualification.trial import Trial
from fabinspect_training.trainers import Share


def summarise(trial: Trial) -> dict[str, Any]:
    bundle, figures, seen = trial.model.bundle, trial.figures(trial.cases), trained_on(trial)
    verdicts = Counter(outcome.verdict for _, outcome in trial.cases)
    cases = zip(trial.cases, trial.assessment.errors, trial.truths, seen, strict=True)
    return {
        "model": {"name": bundle.manifest.name, "sha256": bundle.sha256},
        "kind": bundle.manifest.kind,
        "measurements": len(trial.cases),
        "wafers": len(trial.wafers),
        "trained_on": sum(seen),
        "verdicts": {verdict.value: verdicts[verdict] for verdict in Verdict},
        **{
            name: value_of(figure) if isinstance(figure, Share) else figure
            for name, figure in figures.items()
        },
        "figures": list(figures),
        "counts": {name: figure._asdict() for name, figure in figures.items() if isinstance(figure, Share)},
        "confidence": CONFIDENCE,
        "intervals": intervals(trial, figures),
        "matrix_intervals": {
            name: _of_cells(figure) for name, figure in figures.items() if _is_matrix(figure)
        },
        "seconds": {"median": float(np.median(trial.seconds)), "longest": max(trial.seconds)},
        "cautions": list(cautions(trial, figures, sum(seen))),
        "error_name": trial.assessment.error_name,
        "cases": [
            {
                "file": sample.columns["file"],
                "id": sample.columns.get("id"),
                "verdict": outcome.verdict.value,
                "reason": outcome.reason,
                "error": error,
                "is_bad": is_bad,
                "trained_on": was_seen,
            }
            for (sample, outcome), error, is_bad, was_seen in cases
        ],
    }


def _is_matrix(figure: object) -> bool:
    if not (figure and isinstance(figure, Mapping)):
        return False
    return all(
        isinstance(row, Mapping) and all(type(n) is int for n in row.values()) for row in figure.values()
    )


def _of_cells(matrix: Mapping[str, Mapping[str, int]]) -> dict[str, dict[str, tuple[float, float]]]:
    """Of each cell's share of its row."""
    found = list(dict.fromkeys(name for row in matrix.values() for name in row))
    columns = sorted(found, key=[*matrix, *found].index)  # so that right answers lie on the diagonal
    return {
        truth: {name: exact_interval(Share(row.get(name, 0), sum(row.values()))) for name in columns}
        for truth, row in matrix.items()
    }
