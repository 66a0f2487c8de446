"""From a layout recipe to its two networks: one that scans for risk, and one that draws the image."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from fabinspect.bundle.network import Network
from fabinspect.inspectors.layout.settings import Settings
from fabinspect.inspectors.layout.twin.chain import wall_bias_nm
from fabinspect.inspectors.layout.twin.process import Process
from fabinspect_training.draft import Draft, Graph
from fabinspect_training.labels import Sample
from fabinspect_training.layout import adapting, figures, imaging, library, risk
from fabinspect_training.layout.library import Images, Tile
from fabinspect_training.layout.recipe import LayoutRecipe

RECIPE = LayoutRecipe
LEAST_INTRICACY = 0.1  # a nm: a 20 nm pitch, so that a small library does not refuse ordinary layouts

DEFAULT_CONSTANTS = "**Its process constants are not calibrated to a real imprint line.**"
CARD = """
Finds where a GDSII or OASIS layer may bridge, pinch or void in nanoimprint. Drawn shapes are the final
resist's {recipe.tone}. A place that fails in {recipe.hotspot_probability:.0%} of imprints is a hotspot.

{constants}
Its probabilities are those of the process twin, and are only as true to a line as the constants are.

It was trained on {tiles} simulated tiles, and on {labels} labelled hotspots in {layouts} layouts.
It gives `review` for long-range densities above {recipe.library.max_density:g}, and for patterns with
more outline than lines at a pitch of {pitch_nm:.0f} nm.

Against the twin, on {test_tiles} simulated tiles of other patterns:

- average precision over 16 nm cells: {precisions}
- the {recipe.method} image network before its fine-tune: {image.before_fine_tune}
- after it: {image.after_fine_tune}
"""


@dataclass(frozen=True)
class ImageModel:
    graph: Graph
    before_fine_tune: figures.Fidelity
    after_fine_tune: figures.Fidelity


def build(recipe: LayoutRecipe, samples: Sequence[Sample]) -> Draft:
    settings = Settings(
        **recipe.model_dump(include={"method", "tone", "process", "hotspot_probability", "coverage"}),
        wall_bias_nm=wall_bias_nm(recipe.process),
        max_density=recipe.library.max_density,
        max_intricacy_per_nm=LEAST_INTRICACY,
    )
    layouts = [adapting.read(sample, settings) for sample in samples]
    train, calibrate, test = (library.tiles(recipe, part) for part in library.PARTS)
    finest = max(LEAST_INTRICACY, *(tile.intricacy for tile in train))
    settings = settings.model_copy(update={"max_intricacy_per_nm": round(finest, 3)})

    torch.manual_seed(recipe.seed)
    rng = np.random.default_rng(recipe.seed)
    twin = risk.tensors(train, recipe.process)
    net = risk.train(twin, recipe.training, rng)
    risk.calibrate(net, risk.tensors(calibrate, recipe.process))
    if layouts:
        seen = adapting.windows(layouts, risk.export(net, train[-1], recipe.process), settings, rng)
        adapting.adapt(net, seen, twin, recipe.training, rng)
    graph = risk.export(net, train[-1], recipe.process)

    image = image_model(recipe, train, calibrate, test)
    predicted, rates = figures.risks(served(graph), test, recipe.process)
    precisions = figures.average_precisions(predicted[:, :, -1], rates[:, :, -1], recipe.hotspot_probability)
    card = CARD.format(
        recipe=recipe,
        constants=DEFAULT_CONSTANTS
        if recipe.process == Process()
        else "Its process constants are the recipe's.",
        tiles=len(train),
        labels=sum(len(known.labels) for known in layouts),
        layouts=len(layouts),
        pitch_nm=2 / finest,
        test_tiles=len(test),
        precisions=figures.listed(precisions),
        image=image,
    )
    return Draft(settings, {"model": graph, "image": image.graph}, card)


def image_model(
    recipe: LayoutRecipe, train: Sequence[Tile], calibrate: Sequence[Tile], test: Sequence[Tile]
) -> ImageModel:
    torch.manual_seed(recipe.seed)
    rng = np.random.default_rng(recipe.seed)
    net = imaging.train(_images(train), recipe, rng)

    def finished() -> tuple[Graph, figures.Fidelity]:
        imaging.conformalise(net, _images(calibrate), recipe.coverage)
        graph = imaging.export(net, _images(train)[-1])
        return graph, figures.fidelity(served(graph), test, recipe.process)

    _, before = finished()
    imaging.fine_tune(net, _images(train), recipe, rng)
    graph, after = finished()
    return ImageModel(graph, before, after)


def _images(tiles: Sequence[Tile]) -> list[Images]:
    return [tile.images for tile in tiles if tile.images]


def served(graph: Graph) -> Network:
    return Network(graph.model.SerializeToString(), "cpu")
