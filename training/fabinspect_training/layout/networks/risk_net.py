"""The network that scans: from the cheap fields to the probability of each failure in each cell."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from fabinspect.inspectors.layout.maps import as_map
from fabinspect.inspectors.layout.networks.inputs import CROWDING_NM, mirrored_risk_fields
from fabinspect.inspectors.layout.settings import CLASSES, STAGES
from fabinspect.inspectors.layout.twin.process import Process
from fabinspect_training.draft import Graph
from fabinspect_training.export import from_torch
from fabinspect_training.layout.library.tiles import SolvedTile
from fabinspect_training.layout.networks.training_loop import fit, turned
from fabinspect_training.layout.recipe import Training

BATCH = 8
RATE = 0.02
STAGE_WEIGHTS = (0.2, 0.2, 1.0)  # the last stage gives the probability, and the others only the cause
RELEVANT_LOGIT = 7  # calibration leaves out cells that are surer than this
MIN_CALIBRATION_CELLS = 200


class RiskNet(nn.Module):
    """No layer pads, so a cell's answer does not depend on where a tile's border falls."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(*_layer(2, 16, 4, 2), *_layer(16, 32, 3), *_layer(32, 45, 4, 2))
        self.head = nn.Sequential(
            *_layer(45 + len(CROWDING_NM), 48, 3), *_layer(48, 48, 3), *_layer(48, 48, 1)
        )
        self.out = nn.Conv2d(48, len(CLASSES) * len(STAGES), 1)
        self.bias.data.fill_(-4)

    @property
    def bias(self) -> Tensor:
        assert self.out.bias is not None
        return self.out.bias

    def logits(self, pixels: Tensor, cells: Tensor, in_bfloat16: bool = False) -> Tensor:
        """By tile, class, stage, y and x."""
        with torch.autocast("cpu", enabled=in_bfloat16):
            fine = self.fine(pixels)
            features = self.head(torch.cat([fine, cells.to(fine.dtype)], 1))
        logits: Tensor = self.out(features.float())
        return torch.unflatten(logits, 1, (len(CLASSES), len(STAGES)))

    def forward(self, pixels: Tensor, cells: Tensor) -> Tensor:
        return self.logits(pixels, cells).sigmoid()


def _layer(inputs: int, outputs: int, size: int, stride: int = 1) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, size, stride)
    nn.init.kaiming_normal_(convolution.weight)
    return [convolution, nn.ReLU(inplace=True)]


def tensors(tiles: Sequence[SolvedTile], process: Process) -> list[Tensor]:
    """Pixel fields, cell fields and rates, each with a row a tile."""
    rows = (
        (
            *mirrored_risk_fields(as_map(tile.cover), tile.density, process),
            tile.rates.reshape(-1, *tile.rates.shape[2:]),
        )
        for tile in tiles
    )
    halves = [[torch.from_numpy(maps).half() for maps in row] for row in rows]
    return [torch.stack(column) for column in zip(*halves, strict=True)]


def twin_loss(
    net: RiskNet, data: Sequence[Tensor], training: Training, rng: np.random.Generator
) -> Callable[[], Tensor]:
    """Tiles with failures are drawn more often. Which is drawn changes no cell's odds."""
    odds = np.sqrt(1 + data[-1].float().sum((1, 2, 3)).clamp(max=100).numpy() / 10).astype(float)
    weights = torch.tensor(STAGE_WEIGHTS)[:, None, None]

    def loss() -> Tensor:
        chosen = rng.choice(len(odds), BATCH, p=odds / odds.sum())
        pixels, cells, rates = turned([column[chosen] for column in data], rng)
        logits = net.logits(pixels, cells, training.in_bfloat16)
        return 20 * binary_cross_entropy_with_logits(logits, rates.reshape(logits.shape), weights)

    return loss


def train(data: Sequence[Tensor], training: Training, rng: np.random.Generator) -> RiskNet:
    net = RiskNet().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    fit(net, twin_loss(net, data, training, rng), training.risk_steps, RATE, "Risk network")
    return net  # type: ignore[no-any-return]


@torch.no_grad()
def calibrate(net: RiskNet, data: Sequence[Tensor]) -> None:
    """Platt scaling of each class on held-out patterns, folded into the last layer."""
    batches = zip(data[0].split(BATCH), data[1].split(BATCH), strict=True)
    logits = torch.cat([net.logits(pixels.float(), cells.float()) for pixels, cells in batches])
    rates = data[2].float().reshape(logits.shape)
    for index in range(len(CLASSES)):
        relevant = logits[:, index, -1].abs() < RELEVANT_LOGIT
        x, seen = logits[:, index, -1][relevant].numpy(), rates[:, index, -1][relevant].numpy()
        if min(seen.sum(), (1 - seen).sum()) < MIN_CALIBRATION_CELLS:
            continue
        platt = LogisticRegression().fit(
            np.r_[x, x][:, None], np.repeat([1, 0], len(x)), np.r_[seen, 1 - seen]
        )
        rows = slice(index * len(STAGES), (index + 1) * len(STAGES))
        net.out.weight[rows] *= platt.coef_.item()
        net.bias[rows] = net.bias[rows] * platt.coef_.item() + platt.intercept_.item()


def export(net: RiskNet, tile: SolvedTile, process: Process) -> Graph:
    pixels, cells = mirrored_risk_fields(as_map(tile.cover[:32, :32]), tile.density, process)
    free = {"pixels": (2, 3), "cells": (2, 3), "risk": (3, 4)}
    return from_torch(net, {"pixels": pixels[None], "cells": cells[None]}, ["risk"], free)
