"""From a film recipe, and any references, to a model."""

from collections.abc import Sequence
from typing import Self

from pydantic import model_validator

from fabinspect.errors import InputError
from fabinspect.inspectors.film.settings import FEW_LAYERS
from fabinspect_training.draft import Draft
from fabinspect_training.film.calibration.screening import check_count
from fabinspect_training.film.constants.materials import tabulate
from fabinspect_training.film.design import Design
from fabinspect_training.film.few.draft import few_layer_draft
from fabinspect_training.film.many.draft import many_layer_draft
from fabinspect_training.film.recipe import FilmRecipe
from fabinspect_training.film.references import read_references
from fabinspect_training.labels import Sample


class _CheckedRecipe(FilmRecipe):
    """Its materials are looked up as it is read, so that an error in one names the recipe's file."""

    @model_validator(mode="after")
    def _has_its_constants(self) -> Self:
        tabulate(self)
        return self


RECIPE = _CheckedRecipe


def build(recipe: FilmRecipe, samples: Sequence[Sample]) -> Draft:
    design = Design.of(recipe)
    references = None
    if samples:
        check_count(len(samples), design.settings, samples[-1].where)
        references = read_references(design.settings, samples)
    elif recipe.method == "paper":
        raise InputError('method = "paper" learns from references: give --data')
    if len(design.settings.unknown_layers) <= FEW_LAYERS and recipe.method != "paper":
        return few_layer_draft(design, references)
    return many_layer_draft(design, references)
