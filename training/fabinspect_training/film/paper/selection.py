"""Fitting one of the paper's models, and choosing among them by cross-validation."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import torch
from joblib import Parallel, delayed
from torch import nn

from fabinspect.arrays import Array
from fabinspect.progress import track
from fabinspect_training.film.paper import regressors
from fabinspect_training.film.paper.features import Features, Standardise
from fabinspect_training.film.paper.options import PaperOptions
from fabinspect_training.film.paper.scores import layer_rmse_nm
from fabinspect_training.film.paper.spectra import Spectra


class Trial(NamedTuple):
    options: PaperOptions  # with one choice left in each list that its model reads
    layer_rmse_nm: Array  # on the folds that it was not fitted to

    @property
    def rmse_nm(self) -> float:
        return float(self.layer_rmse_nm.mean())

    def __str__(self) -> str:
        options = self.options
        strength = {"ridge": f", penalty {options.penalties[0]:g}", "svr": f", cost {options.svr_costs[0]:g}"}
        model = options.models[0]
        return f"{model} on {options.features[0]}, {options.injections[0]}{strength.get(model, '')}"


def fit(options: PaperOptions, spectra: Spectra, seed: int) -> nn.Module:
    """The model of the first choice in each list, from flattened signals to thicknesses."""
    return next(_fit_each_strength(options, spectra, seed))[1]


def predict(model: nn.Module, spectra: Spectra) -> Array:
    signal = torch.tensor(spectra.signal, dtype=torch.float32).flatten(1)
    return np.asarray(model(signal), np.float64)


def cross_validate(options: PaperOptions, spectra: Spectra, seed: int) -> list[Trial]:
    """A spectrum's copies stay in its fold."""
    folds = spectra.folds(options.folds, seed)
    return rank(options, [(spectra.take(train), spectra.take(held)) for train, held in folds], seed)


def rank(options: PaperOptions, parts: Sequence[tuple[Spectra, Spectra]], seed: int) -> list[Trial]:
    """Every combination of the choices, best first: fitted to each first part, scored on the second."""
    names = options.features if parts[0][0].is_ellipsometry else ("signal",)
    candidates = [
        options.model_copy(update={"models": (model,), "features": (features,), "injections": (injection,)})
        for model, features, injection in product(options.models, names, options.injections)
    ]
    tasks = [delayed(_validate)(candidate, *part, seed) for candidate in candidates for part in parts]
    errors_nm: dict[PaperOptions, list[Array]] = {}
    for fold in track(Parallel(return_as="generator")(tasks), "Trying the choices", len(tasks)):
        for choice, error_nm in fold.items():
            errors_nm.setdefault(choice, []).append(error_nm)
    trials = [Trial(choice, layer_rmse_nm(np.vstack(errors))) for choice, errors in errors_nm.items()]
    return sorted(trials, key=lambda trial: trial.rmse_nm)


def _validate(options: PaperOptions, train: Spectra, held: Spectra, seed: int) -> dict[PaperOptions, Array]:
    models = _fit_each_strength(options, train, seed)
    return {choice: predict(model, held) - held.thickness_nm for choice, model in models}


def _fit_each_strength(
    options: PaperOptions, spectra: Spectra, seed: int
) -> Iterator[tuple[PaperOptions, nn.Module]]:
    """Penalties, and likewise costs, share the costly part of a fit."""
    features = Features(options.features[0], options.injections[0], spectra)
    noisy, y = features.with_noise(spectra, options.copies, np.random.default_rng(seed))
    standardise = Standardise(noisy)
    x = standardise.of(noisy)
    match options.models[0]:
        case "ridge":
            choices = [{"penalties": (penalty,)} for penalty in options.penalties]
            heads = regressors.ridge(x, y, options.penalties)
        case "svr":
            choices = [{"svr_costs": (cost,)} for cost in options.svr_costs]
            heads = regressors.support_vectors(x, y, options.svr_costs)
        case name:
            choices, heads = [{}], iter([regressors.network(x, y, name, options.epochs, seed)])
    for choice, head in zip(choices, heads, strict=True):
        yield options.model_copy(update=choice), nn.Sequential(features, standardise, head)
