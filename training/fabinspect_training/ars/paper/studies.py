"""The paper's experiments: five-fold validation, and whether generated images help."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from joblib import Parallel, delayed
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import StratifiedGroupKFold

from fabinspect.arrays import Array
from fabinspect.errors import InputError
from fabinspect.inspectors.ars.tool.hemisphere import SIZE
from fabinspect_training.ars.learning.examples import Example
from fabinspect_training.ars.paper import similarity, training
from fabinspect_training.ars.paper.gan import train_generator
from fabinspect_training.ars.paper.model import fit, images_of, seeded
from fabinspect_training.ars.paper.network import CompressedLearner, FixedMask
from fabinspect_training.ars.paper.processor import DEVICE
from fabinspect_training.ars.paper.training import Images
from fabinspect_training.ars.recipe import ArsRecipe, Gan

FOLDS = 5
SAMPLINGS = (50, 100, 324, 648, 1620, 3240, SIZE**2)  # the rows of the paper's table III
FEATURE_EPOCHS = 3
MAX_COMPARED = 500  # images of each sort
SSIM_PAIRS = 50


def cross_validate(recipe: ArsRecipe, examples: Sequence[Example]) -> dict[str, Any]:
    images = images_of(examples, recipe.paper)
    folds = Parallel()(
        delayed(_fold)(recipe, images.take(learned), images.take(tested), index)
        for index, (learned, tested) in enumerate(_splits(images, examples))
    )
    accuracies = [np.trace(confusion) / confusion.sum() for confusion in folds]
    return {
        "accuracy": float(np.mean(accuracies)),
        "accuracy_sigma": float(np.std(accuracies)),
        "confusion": np.sum(folds, axis=0).tolist(),  # a row for each true class
    }


def study_gan(recipe: ArsRecipe, examples: Sequence[Example]) -> dict[str, Any]:
    """On the first fold, train with and without pretraining, and score the generated images."""
    everything, paper, gan = images_of(examples, recipe.paper), recipe.paper, recipe.paper.gan or Gan()
    images, test = map(everything.take, _splits(everything, examples)[0])
    rng = seeded(recipe.seed)
    generated = train_generator(images, gan, rng).sample(gan.images_per_class)
    report: dict[str, Any] = {"similarity": _similarities(recipe, images, generated, rng)}
    for name in ("from_scratch", "pretrained"):
        model = training.untrained(images, recipe.scan, paper)
        if name == "pretrained":
            training.pretrain(model, generated, paper, gan.pretraining_epochs, rng)
        curve = training.train(model, images, paper, rng)
        accuracy = training.accuracy(model, test.with_noise(paper.noise, rng))
        report[name] = {"accuracy": accuracy, "validation_by_epoch": np.round(curve, 3).tolist()}
    return report


def _splits(images: Images, examples: Sequence[Example]) -> list[tuple[Array, Array]]:
    groups = [example.group for example in examples]
    if len(set(groups)) < FOLDS:
        raise InputError(f"{FOLDS} folds need {FOLDS} wafers or more, and there are {len(set(groups))}")
    return list(StratifiedGroupKFold(FOLDS).split(images.classes, images.classes, groups))


def _fold(recipe: ArsRecipe, images: Images, test: Images, index: int) -> Array:
    rng = seeded(recipe.seed + index)
    predicted = training.predict(fit(recipe, images, rng), test.with_noise(recipe.paper.noise, rng).pixels)
    classes = np.arange(max(images.classes.max(), test.classes.max()) + 1)
    return np.asarray(confusion_matrix(test.classes, predicted, labels=classes))


def _similarities(
    recipe: ArsRecipe, images: Images, generated: Images, rng: np.random.Generator
) -> list[dict[str, Any]]:
    """Each measure for generated against real images, and for real against other real ones.

    The features are those of the paper's own CNN trained on full images, in place of Inception-v3's.
    """
    full = recipe.scan.model_copy(update={"max_points": SIZE**2})
    brief = recipe.paper.model_copy(update={"mask": "random", "epochs": FEATURE_EPOCHS})
    network = training.untrained(images, full, brief)
    training.train(network, images, brief, rng)
    count = min(len(images.classes) // 2, len(generated.classes), MAX_COMPARED)
    real, other = np.split(images.pixels[rng.permutation(len(images.classes))[: 2 * count]], 2)
    rivals = {"generated": generated.pixels[:count], "real": other}
    allowed, rows = network.mask().cpu(), []
    for points in np.minimum(SAMPLINGS, int(allowed.sum())).tolist():
        network.mask = FixedMask.random(allowed, points).to(DEVICE)
        reference = _features(network, real)
        for name, pixels in rivals.items():
            features = _features(network, pixels)
            row = {"points": points, "against": name}
            row |= {
                f.__name__: f(reference, features) for f in (similarity.fid, similarity.mmd, similarity.kid)
            }
            if points == allowed.sum():
                row["ms_ssim"] = similarity.ms_ssim(real[:SSIM_PAIRS], pixels[:SSIM_PAIRS])
            rows.append(row)
    return rows


@torch.no_grad()
def _features(network: CompressedLearner, pixels: Array) -> Array:
    batches = torch.from_numpy(pixels).split(4)  # small enough for the processor's cache
    return torch.cat([network.features(batch.to(DEVICE)) for batch in batches]).double().cpu().numpy()
