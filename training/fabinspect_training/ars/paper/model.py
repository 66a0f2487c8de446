"""From examples to the paper's model, exported."""

from collections.abc import Sequence

import numpy as np
import torch

from fabinspect.arrays import Array
from fabinspect.errors import InputError
from fabinspect.inspectors.ars.tool.hemisphere import pixel_centres
from fabinspect_training.ars.learning.examples import Example, levels_in
from fabinspect_training.ars.learning.trained import Trained
from fabinspect_training.ars.paper import training
from fabinspect_training.ars.paper.gan import train_generator
from fabinspect_training.ars.paper.network import CompressedLearner, FixedMask
from fabinspect_training.ars.paper.routing import route
from fabinspect_training.ars.paper.training import Images
from fabinspect_training.ars.recipe import ArsRecipe, Paper
from fabinspect_training.export import from_torch

# The class of each of five levels, in the paper's section III-A.
MERGERS = {2: (0, 0, 1, 1, 1), 3: (0, 1, 1, 2, 2), 4: (0, 1, 2, 3, 3), 5: (0, 1, 2, 3, 4)}


def train(recipe: ArsRecipe, examples: Sequence[Example]) -> Trained:
    images = images_of(examples, recipe.paper)
    model = fit(recipe, images, seeded(recipe.seed))
    levels = np.array(levels_in(examples))
    classes = _classes(len(levels), recipe.paper)
    highest = np.array([levels[classes == index].max() for index in classes])
    route_deg = route(pixel_centres()[_fix_mask(model)], recipe.motion)
    graph = from_torch(
        torch.nn.Sequential(model, torch.nn.Softmax(dim=1)),
        {"images": images.pixels[:1]},
        ["probabilities"],
        {"images": [0], "probabilities": [0]},
    )
    merged = [(level, top) for level, top in np.c_[levels, highest].tolist() if level != top]
    return Trained(
        graph,
        {"route_deg": route_deg},
        np.unique(highest).tolist(),
        model.mean_intensity,
        len(route_deg),
        merged,
    )


def fit(recipe: ArsRecipe, images: Images, rng: np.random.Generator) -> CompressedLearner:
    model = training.untrained(images, recipe.scan, recipe.paper)
    if gan := recipe.paper.gan:
        generated = train_generator(images, gan, rng).sample(gan.images_per_class)
        training.pretrain(model, generated, recipe.paper, gan.pretraining_epochs, rng)
    training.train(model, images, recipe.paper, rng)
    return model


def seeded(seed: int) -> np.random.Generator:
    torch.manual_seed(seed)
    return np.random.default_rng(seed)


def images_of(examples: Sequence[Example], paper: Paper) -> Images:
    if not all(example.is_image for example in examples):
        raise InputError("the paper's method learns from full images only: leave out the tables of points")
    levels = levels_in(examples)
    level_index = np.searchsorted(levels, [example.level_percent for example in examples])
    return Images(
        np.stack([example.image for example in examples]), _classes(len(levels), paper)[level_index]
    )


def _classes(levels: int, paper: Paper) -> Array:
    if paper.classes in (None, levels):
        return np.arange(levels)
    if levels != len(MERGERS[5]):
        raise InputError(f"paper.classes merges five levels, and there are {levels}: leave it out")
    return np.array(MERGERS[paper.classes or levels])


def _fix_mask(model: CompressedLearner) -> Array:
    mask = model.mask().detach()
    model.mask = FixedMask(mask)
    return np.asarray(mask.cpu().numpy() > 0)
