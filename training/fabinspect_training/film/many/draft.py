"""A model for many unknown layers: ours, refined or not, or the paper's."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fabinspect.arrays import Array
from fabinspect.inspectors.film.fit import invert
from fabinspect.inspectors.film.light.optics import Grid, Optics
from fabinspect.inspectors.film.settings import Settings
from fabinspect_training.draft import Draft, Graph
from fabinspect_training.film.calibration.rounds import calibrate
from fabinspect_training.film.calibration.variation import Variation, from_recipe
from fabinspect_training.film.constants.terms import calibration_terms, varying_terms
from fabinspect_training.film.design import Design
from fabinspect_training.film.many.regression import Simulations, as_input, guard_network, regression_network
from fabinspect_training.film.references import References

# Simulations, components, gates and rank: a start for the fit needs fewer than a network that stands alone.
AS_A_START, ALONE = (8000, 160, 8, 320), (20_000, 256, 8, 192)
GUARD_SIMULATIONS = 3000


class Parts(NamedTuple):
    settings: Settings
    graphs: dict[str, Graph]
    arrays: dict[str, Array]
    method: str  # in words


def many_layer_draft(design: Design, references: References | None) -> Draft:
    recipe, constants = design.recipe, design.constants
    varying = list(varying_terms(recipe, constants))
    if references is None:
        variation = from_recipe(
            replace(design.stack(varying), own_index=True), recipe.process, design.settings.channels
        )
        grid = Grid.of(design.settings, variation.wavelength_nm)
    else:
        free_form = design.stack([*varying, *calibration_terms(recipe, constants)])
        variation, references = calibrate(
            free_form, len(varying), references, design.settings, recipe.process
        )
        grid = references.grid
    is_refined = recipe.refine and recipe.method != "paper"
    if is_refined:  # its network only starts the fit, so it takes the form that every reading can give
        grid = replace(grid, pure=grid.channels > 1)
    settings = design.settled(
        variation.stack,
        references,
        method="refine" if is_refined else "network",
        network_is_pure=grid.pure,
        network_is_folded=grid.folded,
        noise_inflation=variation.noise_inflation,
        outlier_nm=recipe.outlier_nm,
    )
    make = _paper if recipe.method == "paper" else _refined if is_refined else _unrefined
    settings, graphs, arrays, method = make(design, settings, variation, grid, references)
    prior = {"mean": variation.mean, "covariance": variation.covariance.astype("f4")}
    arrays = {"network_nm": variation.wavelength_nm, **prior, **arrays}
    return design.draft(settings, variation.stack, graphs, arrays, variation.notes, method)


def _refined(
    design: Design, settings: Settings, variation: Variation, grid: Grid, _: References | None
) -> Parts:
    count, *shape = AS_A_START
    graphs = {"model": regression_network(_simulate(design, variation, grid, count), *shape)}
    method = "a regression on simulated spectra, refined by a physical fit under the process's prior"
    return Parts(settings, graphs, {"artefacts": variation.artefacts, "noise": variation.noise}, method)


def _unrefined(
    design: Design, settings: Settings, variation: Variation, grid: Grid, references: References | None
) -> Parts:
    count, *shape = ALONE
    learned, held = _simulate(design, variation, grid, count).split()
    graph, layers = regression_network(learned, *shape), len(variation.stack.unknown)
    [predicted] = graph.network()(held.signals)
    pulls = invert(variation.covariance)[:layers]
    usual_pulls = ((predicted - variation.mean) @ pulls.T).std(axis=0)
    arrays = {
        "sigma_nm": np.sqrt(np.square(predicted - held.x)[:, :layers].mean(axis=0)),
        "jump_scores": (pulls / usual_pulls[:, np.newaxis]).astype("f4"),
    }
    graphs = {"model": graph, "guard": _guard(learned, held, references)}
    return Parts(settings, graphs, arrays, "a regression on simulated spectra, unrefined")


def _paper(
    design: Design, settings: Settings, variation: Variation, grid: Grid, references: References | None
) -> Parts:
    """The calibration serves only to screen its references and to guard it against other stacks."""
    from fabinspect_training.film.paper.spectra import Spectra
    from fabinspect_training.film.paper.train import train_paper  # imports torch

    assert references
    recipe, layers = design.recipe, len(variation.stack.unknown)
    spectra = Spectra.of(references)
    model = train_paper(recipe.paper, spectra, ideal_simulator(design, references), recipe.seed)
    learned, held = _simulate(design, variation, grid, GUARD_SIMULATIONS).split()
    graphs = {"model": model.graph, "guard": _guard(learned, held, references)}
    covariance = variation.covariance[:layers, :layers] + np.diag(model.sigma_nm**2)
    arrays = {"mean": model.mean_nm, "covariance": covariance.astype("f4"), "sigma_nm": model.sigma_nm}
    return Parts(
        settings.model_copy(update={"outlier_nm": model.outlier_nm or 0}), graphs, arrays, model.card
    )


def ideal_simulator(design: Design, references: References) -> partial[Array]:
    """From thicknesses[stack, layer] to signals[stack, angle, channel, wavelength], uncalibrated."""
    return partial(
        _ideal,
        Optics(design.stack(), references.grid),
        (len(design.settings.angles_deg), references.grid.channels, len(references.wavelength_nm)),
    )


def _ideal(optics: Optics, shape: tuple[int, ...], thickness_nm: Array) -> Array:
    return as_input(np.array([optics.signal(x) for x in thickness_nm]), shape[-1]).reshape(-1, *shape)


def _simulate(design: Design, variation: Variation, grid: Grid, count: int) -> Simulations:
    return Simulations.draw(variation, grid, design.recipe.simulations or count, design.recipe.seed)


def _guard(learned: Simulations, held: Simulations, references: References | None) -> Graph:
    measured = [as_input(references.signals, len(references.wavelength_nm))] if references else []
    return guard_network(learned, np.concatenate([held.signals, *measured]))
