"""A recipe as the agent sees it, before anything is learned, and what every film bundle holds."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fabinspect.arrays import Array
from fabinspect.inspectors.film.light.stack import Stack
from fabinspect.inspectors.film.settings import Imperfections, Settings
from fabinspect_training.draft import Draft, Graph
from fabinspect_training.film.card import describe
from fabinspect_training.film.constants.materials import Constants, tabulate
from fabinspect_training.film.constants.terms import Term, as_arrays
from fabinspect_training.film.recipe import MAX_RESIDUAL, FilmRecipe
from fabinspect_training.film.references import References

# A stack is unusual beyond so many standard deviations, and more where few wafers gave those.
USUAL_SIGMAS, USUAL_SIGMAS_A_WAFER = 4.0, 6.0


@dataclass(frozen=True)
class Design:
    recipe: FilmRecipe
    constants: Constants
    settings: Settings

    @classmethod
    def of(cls, recipe: FilmRecipe) -> Self:
        instrument = recipe.instrument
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
            usual_sigmas=USUAL_SIGMAS,
        )
        return cls(recipe, tabulate(recipe), settings)

    def stack(self, terms: Iterable[Term] = ()) -> Stack:
        arrays = {
            "table_nm": self.constants.table_nm,
            "index": self.constants.index,
            "bias_nm": np.zeros(len(self.settings.unknown_layers)),
        }
        return Stack.of(self.settings, arrays | as_arrays(list(terms), self.constants))

    def settled(self, stack: Stack, references: References | None, **changes: Any) -> Settings:
        changes["imperfections"] = stack.imperfections
        if references:
            changes["references"] = len(references)
            changes["usual_sigmas"] = USUAL_SIGMAS + USUAL_SIGMAS_A_WAFER / len(set(references.groups))
        return self.settings.model_copy(update=changes)

    def draft(
        self,
        settings: Settings,
        stack: Stack,
        graphs: Mapping[str, Graph],
        arrays: Mapping[str, Array],
        notes: Sequence[str],
        method: str,
    ) -> Draft:
        optical = {
            name: getattr(stack, name) for name in ("table_nm", "index", "terms", "term_materials", "bias_nm")
        }
        return Draft(
            settings, graphs, describe(settings, self.constants.sources, method), {**optical, **arrays}, notes
        )
