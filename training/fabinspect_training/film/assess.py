"""A film model's outcomes against measured thicknesses."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fabinspect.arrays import Array
from fabinspect.bundle import Bundle
from fabinspect.errors import InputError
from fabinspect.inspection import Verdict
from fabinspect.inspectors.film.settings import Settings
from fabinspect_training.film.paper.scores import layer_rmse_nm
from fabinspect_training.film.references import labelled_nm
from fabinspect_training.labels import Sample
from fabinspect_training.trainers import Assessment, Case, Share

OUTLIER_COLUMN = "outlier_layer"


def assess(bundle: Bundle, cases: Sequence[Case]) -> Assessment:
    settings = bundle.settings(Settings)
    unknown = settings.unknown_layers
    truths_nm = [labelled_nm(case.sample, settings) for case in cases]
    answered = [i for i, case in enumerate(cases) if "thickness_nm" in case.outcome.findings]
    figures: dict[str, Any] = {"rmse_nm": None}
    errors: list[float | None] = [None] * len(cases)
    if answered:
        found_nm, sigma_nm = (
            np.array([cases[i].outcome.findings[name] for i in answered])[:, unknown]
            for name in ("thickness_nm", "sigma_nm")
        )
        error_nm = found_nm - np.array(truths_nm)[answered]
        by_layer_nm = layer_rmse_nm(error_nm)
        figures = {
            "rmse_nm": float(by_layer_nm.mean()),
            "bias_nm": float(error_nm.mean()),
            "mean_sigma_nm": float(sigma_nm.mean()),
            "within_two_sigma": Share(int((np.abs(error_nm) <= 2 * sigma_nm).sum()), error_nm.size),
        }
        if len(unknown) > 1:
            figures["worst_layer_rmse_nm"] = float(by_layer_nm.max())
            figures["total_rmse_nm"] = float(np.sqrt(np.square(error_nm.sum(axis=1)).mean()))
        for i, error in zip(answered, np.sqrt(np.square(error_nm).mean(axis=1)), strict=True):
            errors[i] = float(error)
    outliers = [labelled_outliers(case.sample) for case in cases]
    is_bad = [_is_bad(settings, *labels) for labels in zip(truths_nm, outliers, strict=True)]
    return Assessment(figures | _outlier_figures(cases, outliers), errors, "rmse_nm", is_bad)


def labelled_outliers(sample: Sample) -> set[int] | None:
    """The layers that the labels name, if they have the column."""
    if OUTLIER_COLUMN not in sample.columns:
        return None
    try:
        return {int(float(layer)) for layer in sample.columns[OUTLIER_COLUMN].replace(";", " ").split()}
    except (ValueError, OverflowError):
        raise InputError(
            f"{sample.where}: {OUTLIER_COLUMN} must be empty, or layer numbers such as 42 117"
        ) from None


def _is_bad(settings: Settings, truth_nm: Array, outliers: set[int] | None) -> bool | None:
    limits = [settings.layers[i].limits_nm for i in settings.unknown_layers]
    if outliers is None and not any(limits):
        return None
    pairs = zip(limits, truth_nm, strict=True)
    return bool(outliers) or any(limit and not limit[0] <= nm <= limit[1] for limit, nm in pairs)


def _outlier_figures(cases: Sequence[Case], outliers: list[set[int] | None]) -> dict[str, Share]:
    labelled = [(case.outcome, named) for case, named in zip(cases, outliers, strict=True)]
    hits = {
        "outliers_caught": [outcome.verdict is Verdict.FAIL for outcome, named in labelled if named],
        "outlier_layer_named_first": [
            not named.isdisjoint(outcome.findings.get("outlier_layers", [])[:1])
            for outcome, named in labelled
            if named
        ],
        "normal_wafers_passed": [
            outcome.verdict is Verdict.PASS for outcome, named in labelled if named == set()
        ],
    }
    return {name: Share(sum(each), len(each)) for name, each in hits.items() if each}
