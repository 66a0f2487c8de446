"""The paper's method as a graph for a bundle."""

from dataclasses import dataclass

import numpy as np
from torch import nn

from fabinspect.arrays import Array
from fabinspect_training.draft import Graph
from fabinspect_training.export import from_torch
from fabinspect_training.film.paper.options import PaperOptions
from fabinspect_training.film.paper.outliers import Simulate, fit_detectors
from fabinspect_training.film.paper.scores import layer_rmse_nm
from fabinspect_training.film.paper.selection import cross_validate, fit, predict
from fabinspect_training.film.paper.spectra import Spectra


@dataclass(frozen=True)
class PaperModel:
    graph: Graph  # "signal", flattened, to "thickness_nm"
    mean_nm: Array  # of each layer, over the references
    sigma_nm: Array  # each layer's cross-validated RMSE
    outlier_nm: float | None  # a layer further than this from its mean is an outlier
    card: str


def train_paper(options: PaperOptions, references: Spectra, simulate: Simulate, seed: int) -> PaperModel:
    if options.task == "outliers":
        model, sigma_nm = _detector(options, references, simulate, seed)
        outlier_nm = options.outliers.threshold_nm
        method = f"outlier detector, a ridge regression a layer, with a threshold of {outlier_nm:g} nm"
    else:
        best = cross_validate(options, references, seed)[0]
        model, sigma_nm, outlier_nm = fit(best.options, references, seed), best.layer_rmse_nm, None
        method = f"regression: {best}"
    example = references.signal[:1].reshape(1, -1).astype(np.float32)
    graph = from_torch(model, {"signal": example}, ["thickness_nm"], {"signal": [0], "thickness_nm": [0]})
    card = (
        f"The paper's {method}. It learned from {len(references)} references, and its cross-validated "
        f"RMSE is {sigma_nm.mean():.3f} nm a layer."
    )
    return PaperModel(graph, references.thickness_nm.mean(axis=0), sigma_nm, outlier_nm, card)


def _detector(
    options: PaperOptions, references: Spectra, simulate: Simulate, seed: int
) -> tuple[nn.Module, Array]:
    folds = [(references.take(a), references.take(b)) for a, b in references.folds(options.folds, seed)]
    normals = [references, *(train for train, _ in folds)]
    model, *partial = fit_detectors(options.outliers, options.features[0], normals, simulate, seed)
    errors_nm = [
        predict(each, held) - held.thickness_nm for each, (_, held) in zip(partial, folds, strict=True)
    ]
    return model, layer_rmse_nm(np.vstack(errors_nm))
