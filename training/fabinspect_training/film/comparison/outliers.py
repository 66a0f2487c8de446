"""Each method's sensitivity and specificity for stacks with a layer off."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fabinspect.errors import InputError
from fabinspect.inspection import Verdict
from fabinspect_training.film.assess import OUTLIER_COLUMN, labelled_outliers
from fabinspect_training.film.comparison.default import default_outcomes
from fabinspect_training.film.design import Design
from fabinspect_training.film.many.draft import ideal_simulator
from fabinspect_training.film.paper.outliers import fit_detectors
from fabinspect_training.film.paper.selection import predict
from fabinspect_training.film.paper.spectra import Spectra
from fabinspect_training.film.recipe import FilmRecipe
from fabinspect_training.film.references import read_references
from fabinspect_training.labels import Sample

THRESHOLDS_NM = np.arange(1, 5.1, 0.25)  # the span of the paper's curve


class Detection(NamedTuple):
    method: str
    threshold_nm: float | None
    sensitivity: float  # the share of outliers flagged
    specificity: float  # the share of normal stacks passed
    exact_layer: float  # the share of outliers flagged with a right layer first


def detections(recipe: FilmRecipe, normal: Sequence[Sample], tests: Sequence[Sample]) -> Iterator[Detection]:
    truths = [labelled_outliers(sample) or set() for sample in tests]
    if all(truths) or not any(truths):
        raise InputError(f"the test set needs outliers, and normal stacks whose {OUTLIER_COLUMN} is empty")
    is_outlier = np.array(list(map(bool, truths)))

    def rates(first_layers: Sequence[int], passed: Sequence[bool]) -> Iterator[float]:
        """A first layer of 0 means that none was named."""
        exact = np.array([layer in truth for layer, truth in zip(first_layers, truths, strict=True)])
        shares = np.array(first_layers, bool)[is_outlier], np.array(passed)[~is_outlier], exact[is_outlier]
        return (float(share.mean()) for share in shares)

    design, options = Design.of(recipe), recipe.paper
    both = read_references(design.settings, [*normal, *tests])
    train, test = map(Spectra.of(both).take, np.split(np.arange(len(both)), [len(normal)]))
    simulate = ideal_simulator(design, both)
    [detector] = fit_detectors(options.outliers, options.features[0], [train], simulate, recipe.seed)
    deviation_nm = abs(predict(detector, test) - train.thickness_nm.mean(axis=0))
    worst_layers = np.array(design.settings.unknown_layers)[deviation_nm.argmax(axis=1)] + 1
    for threshold_nm in THRESHOLDS_NM.tolist():
        flagged = deviation_nm.max(axis=1) > threshold_nm
        paper = rates((flagged * worst_layers).tolist(), (~flagged).tolist())
        yield Detection("the paper's detector", threshold_nm, *paper)

    outcomes = default_outcomes(recipe, normal, tests)
    first_layers = [next(iter(outcome.findings["outlier_layers"]), 0) for outcome in outcomes]
    yield Detection("default", None, *rates(first_layers, [o.verdict is Verdict.PASS for o in outcomes]))
