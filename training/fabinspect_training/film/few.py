"""A model for a few unknown layers."""

from dataclasses import replace

import numpy as np

from fabinspect.inspectors.film.simd import Array
from fabinspect.inspectors.film.stack import Stack
from fabinspect_training.draft import Draft
from fabinspect_training.film.calibration import calibrate
from fabinspect_training.film.design import Design
from fabinspect_training.film.nearest import nearest_network
from fabinspect_training.film.references import References
from fabinspect_training.film.terms import Term, as_arrays, calibration_terms, fitted_terms, held_terms
from fabinspect_training.film.variation import Variation

METHOD = "the nearest of a library of simulated spectra, refined by a physical fit"
INDEX_SIGMAS, LEAST_INDEX = 3, 0.01  # the room for a calibrated index to move in
RESIDUAL_TIMES, LEAST_RESIDUAL = 4, 0.005  # the limit on a residual, from the references'
LEAST_SPREAD = 0.005  # of a thickness


def few_layer_draft(design: Design, references: References | None) -> Draft:
    recipe, constants = design.recipe, design.constants
    fitted = list(fitted_terms(recipe, constants))
    notes = (
        []
        if recipe.refine
        else ["refine = false is for many layers: a few are always fitted, which is as fast."]
    )
    arrays: dict[str, Array] = {}
    if references is None:
        stack = design.stack([*fitted, *held_terms(recipe, constants)])
        settings = design.settled(stack, None, fitted_terms=len(fitted))
    else:
        free_form = design.stack(calibration_terms(recipe, constants))
        variation, references = calibrate(free_form, 0, references, design.settings, recipe.process)
        stack, fitted = _with_varying_index(variation, fitted)
        stack = replace(stack, **as_arrays(fitted, constants))
        limit = np.clip(RESIDUAL_TIMES * variation.noise.mean(), LEAST_RESIDUAL, design.settings.max_residual)
        settings = design.settled(
            stack, references, fitted_terms=len(fitted), max_residual=recipe.max_residual or float(limit)
        )
        layers, notes = len(stack.unknown), notes + variation.notes
        mean_nm = variation.mean[:layers]
        arrays = {
            "mean": mean_nm,
            "covariance": variation.covariance[:layers, :layers] + np.diag(LEAST_SPREAD * mean_nm) ** 2,
            "sigma_nm": np.full(layers, variation.label_nm / np.sqrt(len(references))),
        }
    graph, library = nearest_network(stack, settings)
    return design.draft(settings, stack, {"model": graph}, arrays | library, notes, METHOD)


def _with_varying_index(variation: Variation, fitted: list[Term]) -> tuple[Stack, list[Term]]:
    """Each measured material gets the references' mean n, and room to vary as theirs did."""
    stack, layers = variation.stack, len(variation.stack.unknown)
    index, terms = stack.index.copy(), list(fitted)
    for material in np.unique(stack.materials[stack.unknown]):
        own = layers + np.flatnonzero(stack.materials[stack.unknown] == material)
        index[material] += variation.mean[own].mean()
        if all(term.material != material for term in fitted):
            size = max(LEAST_INDEX, INDEX_SIGMAS * np.sqrt(variation.covariance.diagonal()[own].max()))
            terms.append(Term(material, np.full(len(stack.table_nm), size)))
    return replace(stack, index=index, own_index=False), terms
