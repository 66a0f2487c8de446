"""Each method's error in thickness, with the paper's given every chance."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from fabinspect.arrays import Array
from fabinspect.errors import InputError
from fabinspect_training.film.comparison.default import default_outcomes
from fabinspect_training.film.design import Design
from fabinspect_training.film.paper.options import FeatureName, Injection, ModelName, PaperOptions
from fabinspect_training.film.paper.scores import layer_rmse_nm, r_squared
from fabinspect_training.film.paper.selection import Trial, cross_validate, fit, predict, rank
from fabinspect_training.film.paper.spectra import Rows, Spectra
from fabinspect_training.film.recipe import FilmRecipe
from fabinspect_training.film.references import read_references
from fabinspect_training.labels import Sample

# What tuning tries beside the recipe's own choices, which default to the paper's.
FEATURES: tuple[FeatureName, ...] = ("psi_cos_delta", "signal")
INJECTIONS = tuple(
    Injection(offset=offset, shift_nm=shift_nm)
    for offset, shift_nm in [(0, 0), (0.01, 1), (0.04, 3), (0.2, 6), (0.04, 12), (0.2, 12)]
)


class Score(NamedTuple):
    split: str
    method: str
    rmse_nm: float  # each layer's, averaged
    total_r_squared: float  # of the sum of the layers
    tuned_to: str


def on_splits(
    recipe: FilmRecipe, samples: Sequence[Sample], models: Sequence[ModelName], repeats: int
) -> Iterator[Score]:
    spectra = spectra_of(recipe, samples)
    if len(set(spectra.groups)) < 2:
        raise InputError(
            "a split by wafer needs references from at least two wafers: add some, or use --test"
        )
    for name, grouped in {"random": spectra.ungrouped(), "by wafer": spectra}.items():
        splits = [grouped.split(recipe.seed + repeat) for repeat in range(repeats)]
        yield from _scores(name, recipe, samples, grouped, splits, models)


def on_test_set(
    recipe: FilmRecipe, references: Sequence[Sample], tests: Sequence[Sample], models: Sequence[ModelName]
) -> Iterator[Score]:
    samples = [*references, *tests]
    split = np.arange(len(references)), np.arange(len(references), len(samples))
    return _scores("test set", recipe, samples, spectra_of(recipe, samples), [split], models)


def spectra_of(recipe: FilmRecipe, samples: Sequence[Sample]) -> Spectra:
    return Spectra.of(read_references(Design.of(recipe).settings, samples))


def _scores(
    name: str,
    recipe: FilmRecipe,
    samples: Sequence[Sample],
    spectra: Spectra,
    splits: Sequence[tuple[Rows, Rows]],
    models: Sequence[ModelName],
) -> Iterator[Score]:
    parts = [(spectra.take(train), spectra.take(test)) for train, test in splits]
    actual_nm = np.vstack([test.thickness_nm for _, test in parts])

    def score(method: str, predictions_nm: Sequence[Array], tuned_to: object = "") -> Score:
        predicted_nm = np.vstack(predictions_nm)
        total = float(r_squared(predicted_nm.sum(axis=1), actual_nm.sum(axis=1)))
        return Score(
            name, method, float(layer_rmse_nm(predicted_nm - actual_nm).mean()), total, str(tuned_to)
        )

    means_nm = [np.tile(train.thickness_nm.mean(axis=0), (len(test), 1)) for train, test in parts]
    yield score("mean of the references", means_nm)
    # As in the paper, the choices are made on the first split and kept for the rest.
    tuned = _tuned(recipe.paper, parts[0][0], recipe.seed)
    for method, trial in chain(tuned, _in_hindsight(recipe.paper, parts, models, recipe.seed)):
        yield score(
            method, [predict(fit(trial.options, train, recipe.seed), test) for train, test in parts], trial
        )
    measured = Design.of(recipe).settings.unknown_layers
    outcomes = [
        outcome
        for train, test in splits
        for outcome in default_outcomes(recipe, [samples[i] for i in train], [samples[i] for i in test])
    ]
    yield score(
        "default", [np.array([outcome.findings["thickness_nm"] for outcome in outcomes])[:, measured]]
    )


def _tuned(options: PaperOptions, train: Spectra, seed: int) -> Iterator[tuple[str, Trial]]:
    """The ridge as published; then with the best features and, for those, the best noise."""
    best = cross_validate(options.model_copy(update={"models": ("ridge",)}), train, seed)[0]
    yield "the paper's ridge", best
    for choices in ({"features": FEATURES}, {"injections": INJECTIONS}):
        wider = best.options.model_copy(update={"penalties": options.penalties, **choices})
        best = min(best, cross_validate(wider, train, seed)[0], key=lambda trial: trial.rmse_nm)
    yield "ridge, tuned", best


def _in_hindsight(
    options: PaperOptions, parts: Sequence[tuple[Spectra, Spectra]], models: Sequence[ModelName], seed: int
) -> Iterator[tuple[str, Trial]]:
    """Cross-validation on few wafers may choose badly, so also let the paper's models see the answers."""
    choices = {
        "models": ("ridge",),
        "features": tuple(dict.fromkeys(options.features + FEATURES)),
        "injections": tuple(dict.fromkeys(options.injections + INJECTIONS)),
    }
    best = rank(options.model_copy(update=choices), parts, seed)[0]
    yield "ridge, in hindsight", best
    for model in models:
        yield (
            f"{model}, in hindsight",
            rank(best.options.model_copy(update={"models": (model,)}), parts, seed)[0],
        )
