"""Training the mask and the CNN together, from scratch or after pretraining on generated images."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
import torch

from fabinspect.arrays import Array
from fabinspect.inspectors.ars.settings import Scan
from fabinspect.inspectors.ars.simulator.noise import Noise
from fabinspect.inspectors.ars.tool.hemisphere import pixel_centres
from fabinspect.progress import track
from fabinspect_training.ars.paper.network import CompressedLearner, FixedMask, LatitudeMask
from fabinspect_training.ars.paper.processor import DEVICE, fast_arithmetic
from fabinspect_training.ars.recipe import Paper

VALIDATION_SHARE = 0.1
SGD_MOMENTUM = 0.9
PREDICTION_BATCH = 32


class Images(NamedTuple):
    pixels: Array  # (image, row, column)
    classes: Array  # counted from 0

    def take(self, index: Array) -> "Images":
        return Images(self.pixels[index], self.classes[index])

    def with_noise(self, noise: Noise, rng: np.random.Generator) -> "Images":
        if noise == Noise():
            return self
        return Images(np.stack([noise.added_to(image, rng) for image in self.pixels]), self.classes)


def untrained(images: Images, scan: Scan, paper: Paper) -> CompressedLearner:
    allowed = torch.tensor(scan.allows(pixel_centres()), dtype=torch.float32)
    layer = LatitudeMask if paper.mask == "latitude" else FixedMask.random
    mask = layer(allowed, min(scan.max_points, int(allowed.sum())))
    return CompressedLearner(mask, int(images.classes.max()) + 1, float(images.pixels.mean())).to(DEVICE)


def train(model: CompressedLearner, images: Images, paper: Paper, rng: np.random.Generator) -> list[float]:
    """Keep the epoch that does best on images held out, and return each epoch's accuracy on those."""
    held_out, kept = np.split(rng.permutation(len(images.classes)), [_validation_count(images)])
    validation = images.take(held_out).with_noise(paper.noise, rng)
    curve, best = [], model.state_dict()
    for _ in track(_epochs(model, images.take(kept), paper, rng), "Training the CNN", paper.epochs):
        curve.append(accuracy(model, validation))
        if curve[-1] == max(curve):
            best = deepcopy(model.state_dict())
    model.load_state_dict(best)
    return curve


def _validation_count(images: Images) -> int:
    return max(1, round(VALIDATION_SHARE * len(images.classes)))


def _epochs(
    model: CompressedLearner, images: Images, paper: Paper, rng: np.random.Generator
) -> Iterator[int]:
    """Train whatever is not frozen, pausing after each epoch."""
    weights = [weight for name, weight in model.named_parameters() if not name.startswith("mask.")]
    groups: list[dict[str, Any]] = [
        {"params": weights},
        {"params": list(model.mask.parameters()), "lr": paper.mask_learning_rate},
    ]
    optimizer = (
        torch.optim.SGD(groups, paper.learning_rate, SGD_MOMENTUM, fused=True)
        if paper.optimizer == "sgd"
        else torch.optim.Adam(groups, paper.learning_rate, fused=True)
    )
    for epoch in range(paper.epochs):
        if epoch >= paper.mask_share * paper.epochs:
            model.mask.requires_grad_(False)
        for batch in torch.randperm(len(images.classes)).split(paper.batch_size):
            pixels, classes = images.take(batch.numpy()).with_noise(paper.noise, rng)
            with fast_arithmetic():
                logits = model(torch.from_numpy(pixels).to(DEVICE))
                loss = torch.nn.functional.cross_entropy(logits, torch.from_numpy(classes).to(DEVICE))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        yield epoch


def pretrain(
    model: CompressedLearner, generated: Images, paper: Paper, epochs: int, rng: np.random.Generator
) -> None:
    """Afterwards only the two dense layers are left to fine-tune."""
    train(model, generated, paper.model_copy(update={"epochs": epochs}), rng)
    model.mask.requires_grad_(False)
    model.convolution.requires_grad_(False)


@torch.no_grad()
def predict(model: CompressedLearner, pixels: Array) -> Array:
    with fast_arithmetic():
        logits = [model(batch.to(DEVICE)) for batch in torch.from_numpy(pixels).split(PREDICTION_BATCH)]
    return torch.cat(logits).argmax(1).cpu().numpy()


def accuracy(model: CompressedLearner, images: Images) -> float:
    return float(np.mean(predict(model, images.pixels) == images.classes))
