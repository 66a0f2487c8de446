"""A model for a few unknown layers."""

from dataclasses import replace

import numpy as np

from fabinspect.arrays import Array
from fabinspect_training.draft import Draft
from fabinspect_training.film.calibration.rounds import calibrate
from fabinspect_training.film.calibration.variation import Variation
from fabinspect_training.film.constants.terms import (
    Term,
    calibration_terms,
    fitted_terms,
    held_terms,
    varying_terms,
)
from fabinspect_training.film.design import Design
from fabinspect_training.film.few.nearest import nearest_network
from fabinspect_training.film.references import References

METHOD = "the nearest of a library of simulated spectra, refined by a physical fit"
INDEX_SIGMAS, LEAST_INDEX = 3, 0.01  # the room for a calibrated index to move in
RESIDUAL_TIMES, LEAST_RESIDUAL = 4, 0.005  # the limit on a residual, from the references'
LEAST_SPREAD = 0.005  # of a thickness


def few_layer_draft(design: Design, references: References | None) -> Draft:
    recipe, constants = design.recipe, design.constants
    fitted = list(fitted_terms(recipe, constants))
    notes = []
    if not recipe.refine:
        notes.append("refine = false is for many layers: a few are always fitted, which is as fast.")
    if not any(layer.limits_nm for layer in design.settings.layers):
        notes.append(
            "No layer has limits_nm, so no thickness can fail: add them to judge as well as measure."
        )
    arrays: dict[str, Array] = {}
    if references is None:
        stack = design.stack([*fitted, *held_terms(recipe, constants)])
        settings = design.settled(stack, None, fitted_terms=len(fitted))
    else:
        stack = design.stack()
        varying = [
            term
            for term in varying_terms(recipe, constants)
            if term.material in stack.materials[stack.unknown]
        ]
        free_form = design.stack([*varying, *calibration_terms(recipe, constants)])
        variation, references = calibrate(
            free_form, len(varying), references, design.settings, recipe.process
        )
        index, fitted = _varying_index(variation, fitted)
        calibrated = variation.stack
        stack = replace(
            design.stack(fitted),
            index=index,
            imperfections=calibrated.imperfections,
            bias_nm=calibrated.bias_nm,
        )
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


def _varying_index(variation: Variation, fitted: list[Term]) -> tuple[Array, list[Term]]:
    """The references' mean constants, and terms that let each measured material vary as theirs did."""
    stack, layers = variation.stack, len(variation.stack.unknown)
    index, terms = stack.index.copy(), list(fitted)
    room = INDEX_SIGMAS * np.sqrt(variation.covariance.diagonal())
    for material in np.unique(stack.materials[stack.unknown]):
        levels = layers + np.flatnonzero(stack.materials[stack.unknown] == material)
        shapes = np.flatnonzero(stack.term_materials == material)
        index[material] += (
            variation.mean[levels].mean() + variation.mean[2 * layers + shapes] @ stack.terms[shapes]
        )
        if all(term.material != material for term in fitted):
            terms.append(Term(material, np.full(len(stack.table_nm), max(LEAST_INDEX, room[levels].max()))))
            terms += [Term(material, room[2 * layers + i] * stack.terms[i]) for i in shapes]
    return index, terms
