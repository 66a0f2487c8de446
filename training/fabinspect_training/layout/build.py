"""From a layout recipe to its two networks: one that scans for risk, and one that draws the image."""

from collections.abc import Sequence

import numpy as np
import torch

from fabinspect.inspectors.layout.settings import Settings
from fabinspect.inspectors.layout.twin.chain import wall_bias_nm
from fabinspect_training.draft import Draft
from fabinspect_training.labels import Sample
from fabinspect_training.layout.adaptation import marked_layouts
from fabinspect_training.layout.card import describe
from fabinspect_training.layout.evaluation import accuracy
from fabinspect_training.layout.library.tiles import PARTS, solved_tiles
from fabinspect_training.layout.networks import risk_net
from fabinspect_training.layout.networks.image_training import image_model
from fabinspect_training.layout.recipe import LayoutRecipe

RECIPE = LayoutRecipe
LEAST_INTRICACY = 0.1  # a nm: a 20 nm pitch, so that a small library does not refuse ordinary layouts


def build(recipe: LayoutRecipe, samples: Sequence[Sample]) -> Draft:
    settings = Settings(
        **recipe.model_dump(include={"method", "tone", "process", "hotspot_probability", "coverage"}),
        wall_bias_nm=wall_bias_nm(recipe.process),
        max_density=recipe.library.max_density,
        max_intricacy_per_nm=LEAST_INTRICACY,
    )
    layouts = [marked_layouts.read(sample, settings) for sample in samples]
    train, calibrate, test = (solved_tiles(recipe, part) for part in PARTS)
    finest = max(LEAST_INTRICACY, *(tile.intricacy for tile in train))
    settings = settings.model_copy(update={"max_intricacy_per_nm": round(finest, 3)})

    torch.manual_seed(recipe.seed)
    rng = np.random.default_rng(recipe.seed)
    twin = risk_net.tensors(train, recipe.process)
    net = risk_net.train(twin, recipe.training, rng)
    risk_net.calibrate(net, risk_net.tensors(calibrate, recipe.process))
    if layouts:
        seen = marked_layouts.windows(layouts, risk_net.export(net, train[-1], recipe.process), settings, rng)
        marked_layouts.adapt(net, seen, twin, recipe.training, rng)
    graph = risk_net.export(net, train[-1], recipe.process)

    image = image_model(recipe, train, calibrate, test)
    predicted, rates = accuracy.risks(graph.network(), test, recipe.process)
    precisions = accuracy.average_precisions(predicted[:, :, -1], rates[:, :, -1], recipe.hotspot_probability)
    card = describe(recipe, settings, layouts, (len(train), len(test)), precisions, image)
    return Draft(settings, {"model": graph, "image": image.graph}, card)
