"""Figures for a few labelled samples, each scored by a build without it."""

from pathlib import Path

from fabinspect.errors import InputError
from fabinspect.strict import read_toml
from fabinspect_training.draft import try_out
from fabinspect_training.frames.assess import assess
from fabinspect_training.frames.build import build
from fabinspect_training.frames.recipe import FramesRecipe
from fabinspect_training.labels import read_labels
from fabinspect_training.trainers import Assessment, Case


def cross_validated(recipe_path: Path, labels: Path, folds: int) -> Assessment:
    recipe, samples = read_toml(FramesRecipe, recipe_path), read_labels(labels)
    groups = sorted({sample.group for sample in samples})
    if len(groups) < 2:
        raise InputError(f"{labels} has one wafer or file, and cross-validation needs at least two")
    cases = []
    for fold in range(min(folds, len(groups))):
        held_out = [sample for sample in samples if sample.group in groups[fold::folds]]
        model = try_out(build(recipe, [sample for sample in samples if sample not in held_out]), recipe.kind)
        for sample in held_out:
            reference = sample.path("reference") if recipe.mode == "die-to-die" else None
            cases.append(Case(sample, model.inspect(sample.file, {"reference": str(reference or "")})))
    return assess(model.bundle, cases)
