"""The paper's learning, for either image network: hybrid loss, conformal quantiles, weighted fine-tune."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from fabinspect.arrays import Array
from fabinspect.inspectors.layout.maps import PIXEL_NM, TILE_NM
from fabinspect_training.draft import Graph
from fabinspect_training.export import from_torch
from fabinspect_training.layout.evaluation import accuracy
from fabinspect_training.layout.library.tiles import Images, SolvedTile
from fabinspect_training.layout.networks.slim_net import SlimNet
from fabinspect_training.layout.networks.training_loop import fit, turned
from fabinspect_training.layout.networks.unet import ImageNet
from fabinspect_training.layout.paper.network import PaperNet
from fabinspect_training.layout.recipe import LayoutRecipe

BATCH = 12
RATE, FINE_TUNE_RATE = 0.01, 0.002
EDGE_WEIGHT = 0.3  # lambda of Eq. 29
OUTLIER_WEIGHT = 1.3  # w of Eq. 34 outside the conformal interval, against 1 inside it
OUTPUTS = ("image", "lower", "upper", "attribution")
EXAMPLE_NM = 64


@dataclass(frozen=True)
class ImageModel:
    graph: Graph
    before_fine_tune: accuracy.Fidelity
    after_fine_tune: accuracy.Fidelity


def image_model(
    recipe: LayoutRecipe,
    training: Sequence[SolvedTile],
    calibration: Sequence[SolvedTile],
    test: Sequence[SolvedTile],
) -> ImageModel:
    torch.manual_seed(recipe.seed)
    rng = np.random.default_rng(recipe.seed)
    net = _train(_images(training), recipe, rng)

    def finished() -> tuple[Graph, accuracy.Fidelity]:
        _conformalise(net, _images(calibration), recipe.coverage)
        graph = _export(net, _images(training)[-1])
        return graph, accuracy.fidelity(graph.network(), test, recipe.process)

    _, before = finished()
    _fine_tune(net, _images(training), recipe, rng)
    graph, after = finished()
    return ImageModel(graph, before, after)


def _images(tiles: Sequence[SolvedTile]) -> list[Images]:
    return [tile.images for tile in tiles if tile.images]


def _train(images: Sequence[Images], recipe: LayoutRecipe, rng: np.random.Generator) -> ImageNet:
    net = PaperNet(recipe.training.paper_width) if recipe.method == "paper" else SlimNet(recipe.process.sem)
    net.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    steps = recipe.training.image_steps
    fit(net, lambda: _loss(net, _batch(images, net, rng), recipe), steps, RATE, "Image network")
    return net


def _fine_tune(
    net: ImageNet, images: Sequence[Images], recipe: LayoutRecipe, rng: np.random.Generator
) -> None:
    """Eqs. 33 and 34, for a network that has been through `_conformalise`."""
    net.body.encoder.requires_grad_(False)
    steps = recipe.training.fine_tune_steps
    fit(
        net,
        lambda: _loss(net, _batch(images, net, rng), recipe, OUTLIER_WEIGHT),
        steps,
        FINE_TUNE_RATE,
        "Fine-tune",
    )


@torch.no_grad()
def _conformalise(net: ImageNet, images: Sequence[Images], coverage: float) -> None:
    """Set q* so that the interval holds that share of the held-out pixels (Romano et al. 2019)."""
    scores = []
    for tile in images:
        fields = [torch.from_numpy(field[None]).float() for field in tile.inputs]
        _, lower, upper, _ = net.render(net.features(fields), fields)
        scores.append(_miss(torch.from_numpy(tile.noisy).float(), lower, upper).numpy())
    net.correction.fill_(float(np.quantile(scores, coverage, method="higher")))


def _export(net: ImageNet, tile: Images) -> Graph:
    fields = [_crop(field, 0, 0, EXAMPLE_NM)[None].astype(np.float32) for field in tile.inputs]
    free = dict.fromkeys(net.inputs + OUTPUTS, (2, 3))
    return from_torch(net, dict(zip(net.inputs, fields, strict=True)), OUTPUTS, free)


def pinball(quantile: float, truth: Tensor, estimate: Tensor) -> Tensor:
    """Eq. 34, whose second term must be (q - 1) times the error; as printed it is unbounded below."""
    error = truth - estimate
    return torch.maximum(quantile * error, (quantile - 1) * error)


def sobel(maps: Tensor) -> Tensor:
    """Along x and along y, by slices: a convolution of one channel is several times slower."""
    rows = maps[..., :-2, :] + 2 * maps[..., 1:-1, :] + maps[..., 2:, :]
    columns = maps[..., :-2] + 2 * maps[..., 1:-1] + maps[..., 2:]
    return torch.stack([rows[..., 2:] - rows[..., :-2], columns[..., 2:, :] - columns[..., :-2, :]])


def _miss(truth: Tensor, lower: Tensor, upper: Tensor) -> Tensor:
    return torch.maximum(lower - truth, truth - upper)


def _loss(net: ImageNet, batch: Sequence[Tensor], recipe: LayoutRecipe, outlier_weight: float = 1) -> Tensor:
    *fields, clean, noisy = batch
    image, lower, upper, _ = net.render(net.features(fields, recipe.training.in_bfloat16), fields)
    tail = (1 - recipe.coverage) / 2
    pixels = (image - clean).abs() + pinball(tail, noisy, lower) + pinball(1 - tail, noisy, upper)
    if outlier_weight != 1:
        pixels = pixels * torch.where(_miss(noisy, lower, upper) > net.correction, outlier_weight, 1)
    return 10 * (pixels.mean() + EDGE_WEIGHT * sobel(image - clean).abs().mean())


def _batch(images: Sequence[Images], net: ImageNet, rng: np.random.Generator) -> list[Tensor]:
    crops = []
    for index in rng.integers(len(images), size=BATCH):
        tile = images[index]
        corners = rng.integers((TILE_NM - net.crop_nm) // PIXEL_NM + 1, size=(2, 2)) * PIXEL_NM
        y, x = max(corners, key=lambda at: _busyness(_crop(tile.clean[None], at[0], at[1], net.crop_nm)))
        crops.append(
            [_crop(maps, y, x, net.crop_nm) for maps in (*tile.inputs, tile.clean[None], tile.noisy[None])]
        )
    return turned([torch.from_numpy(np.stack(column)) for column in zip(*crops, strict=True)], rng)


def _busyness(image: Array) -> float:
    """Of two crops the busier is taken, since a blank one teaches little."""
    return float(image[:, ::4, ::4].astype(np.float32).std())


def _crop(maps: Array, y_nm: int, x_nm: int, size_nm: int) -> Array:
    pixel_nm = TILE_NM // maps.shape[-1]
    y, x, size = y_nm // pixel_nm, x_nm // pixel_nm, size_nm // pixel_nm
    return maps[:, y : y + size, x : x + size]
