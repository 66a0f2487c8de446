"""Labelled scans to learn from: the user's files, or simulated images."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from fabinspect.arrays import Array
from fabinspect.errors import InputError
from fabinspect.inspectors.ars import files
from fabinspect.inspectors.ars.simulator.nanograss import Nanograss
from fabinspect.inspectors.ars.simulator.scatter import simulate
from fabinspect.inspectors.ars.tool.hemisphere import SIZE, pixel_centres
from fabinspect.parallel import in_parallel
from fabinspect.progress import track
from fabinspect_training.ars.recipe import MAX_LEVELS, ArsRecipe, Simulation
from fabinspect_training.labels import Sample

MIN_SCANS = 10
EVERY_PIXEL_DEG = pixel_centres().reshape(-1, 2)


@dataclass(frozen=True)
class Example:
    level_percent: float
    positions_deg: Array
    intensity: Array
    group: str  # what a split keeps together

    @classmethod
    def of_image(cls, level_percent: float, image: Array, group: str) -> "Example":
        return cls(level_percent, EVERY_PIXEL_DEG, image.astype(np.float32, copy=False).ravel(), group)

    @property
    def is_image(self) -> bool:
        return self.positions_deg is EVERY_PIXEL_DEG

    @property
    def image(self) -> Array:
        return self.intensity.reshape(SIZE, SIZE)


def gather(recipe: ArsRecipe, samples: Sequence[Sample]) -> list[Example]:
    count = len(samples) or len(recipe.simulation.levels_percent) * recipe.simulation.images_per_level
    if count < MIN_SCANS:
        raise InputError(f"there are {count} scans to learn from, and a model needs at least {MIN_SCANS}")
    if not samples:
        _check_limit(recipe.simulation.levels_percent, recipe)
        return simulated(recipe.simulation, recipe.seed)
    levels = sorted(set(map(level_of, samples)))
    if len(levels) > MAX_LEVELS:
        raise InputError(f"vacancy_percent has {len(levels)} values: round it to at most {MAX_LEVELS} levels")
    _check_limit(levels, recipe)
    return [_read(sample, recipe) for sample in track(samples, "Reading scans")]


def simulated(simulation: Simulation, seed: int) -> list[Example]:
    levels = simulation.levels_percent * simulation.images_per_level
    image_of = partial(_image, simulation.surface, seed)
    images = in_parallel(image_of, list(enumerate(levels)), "Simulating nanograss")
    return [Example.of_image(levels[index], image, str(index)) for index, image in enumerate(images)]


def _image(surface: Nanograss, seed: int, numbered_level: tuple[int, float]) -> Array:
    index, level = numbered_level
    return simulate(surface, level, np.random.default_rng([seed, index]))


def levels_in(examples: Sequence[Example]) -> list[float]:
    return sorted({float(example.level_percent) for example in examples})


def level_of(sample: Sample) -> float:
    level = sample.number("vacancy_percent")
    if not 0 <= level <= 100:
        raise InputError(f"{sample.where}: vacancy_percent must be from 0 to 100, not {level:g}")
    return level


def _check_limit(levels: Sequence[float], recipe: ArsRecipe) -> None:
    if not min(levels) <= recipe.limits.max_vacancy_percent < max(levels):
        raise InputError(
            f"limits.max_vacancy_percent is {recipe.limits.max_vacancy_percent:g}, but the levels run from "
            f"{min(levels):g} to {max(levels):g} %: there must be one within the limit and one over it"
        )


def _read(sample: Sample, recipe: ArsRecipe) -> Example:
    if files.is_image(sample.file):
        image = files.read_image(sample.file)
        reached = recipe.scan.allows(pixel_centres())
        if not np.isfinite(image[reached]).all():
            raise InputError(f"{sample.where}: {sample.file} holds NaN or infinity within the angle limits")
        example = Example.of_image(level_of(sample), np.nan_to_num(image, posinf=0, neginf=0), sample.group)
    else:
        points = files.read_points(sample.file)
        example = Example(level_of(sample), points.positions_deg, points.intensity, sample.group)
    if example.intensity[recipe.scan.allows(example.positions_deg)].sum() <= 0:
        raise InputError(f"{sample.where}: {sample.file} is dark within the angle limits")
    return example
