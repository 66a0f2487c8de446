"""From a film recipe, and any references, to a model."""

from collections.abc import Sequence

from fabinspect.inspectors.film.settings import Imperfections, Settings
from fabinspect.inspectors.film.stack import Stack
from fabinspect_training.draft import Draft
from fabinspect_training.film.materials import tabulate
from fabinspect_training.film.nearest import nearest_network
from fabinspect_training.film.recipe import MAX_RESIDUAL, FilmRecipe
from fabinspect_training.film.terms import as_arrays, fitted_terms, held_terms
from fabinspect_training.labels import Sample

RECIPE = FilmRecipe


def build(recipe: FilmRecipe, samples: Sequence[Sample]) -> Draft:
    constants = tabulate(recipe)
    instrument = recipe.instrument
    fitted = list(fitted_terms(recipe, constants))
    settings = Settings(
        measures=instrument.measures,
        angles_deg=sorted(set(instrument.angles_deg)),
        wavelength_nm=instrument.wavelength_nm,
        layers=list(recipe.stack.all_layers),
        substrate=recipe.stack.substrate,
        materials=recipe.material_names,
        imperfections=Imperfections(
            bandwidth_nm=instrument.bandwidth_nm,
            angle_spread_deg=instrument.angle_spread_deg,
            roughness_nm=recipe.stack.roughness_nm,
            interface_nm=recipe.stack.interface_nm,
        ),
        max_residual=recipe.max_residual or MAX_RESIDUAL[instrument.measures],
        method="search",
        fitted_terms=len(fitted),
    )
    arrays = {"table_nm": constants.table_nm, "index": constants.index}
    arrays |= as_arrays([*fitted, *held_terms(recipe, constants)], constants)
    graph, network_arrays = nearest_network(Stack.of(settings, arrays), settings)
    return Draft(settings, {"model": graph}, "Built from simulation.", arrays | network_arrays)
