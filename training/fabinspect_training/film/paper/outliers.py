"""The paper's outlier detector: a linear model for each layer, taught by simulations in which it is off."""

from collections.abc import Callable, Sequence

import numpy as np
from joblib import Parallel, delayed
from torch import nn

from fabinspect.arrays import Array
from fabinspect.progress import track
from fabinspect_training.film.paper.features import Features, Standardise
from fabinspect_training.film.paper.options import Detector, FeatureName
from fabinspect_training.film.paper.regressors import Linear, ridge_weights
from fabinspect_training.film.paper.spectra import Spectra

Simulate = Callable[[Array], Array]
"""Ideal optics: from thicknesses, shaped (stacks, layers), to signals shaped as in `Spectra`."""


def fit_detectors(
    options: Detector, name: FeatureName, normals: Sequence[Spectra], simulate: Simulate, seed: int
) -> list[nn.Module]:
    """For each set of normal references, a model from flattened signals to thicknesses.

    All share the simulations, which are the costly part and are centred on the first set.
    """
    features = Features(name, options.injection, normals[0])
    noisy = [features.with_noise(normal, options.copies, np.random.default_rng(seed)) for normal in normals]
    mean_nm = normals[0].thickness_nm.mean(axis=0)
    layers = np.arange(len(mean_nm))

    def fit_layer(layer: int) -> list[Array]:
        spread = np.where(layers == layer, options.outlier_spread, options.normal_spread)
        draws = np.random.default_rng([seed, layer]).uniform(-1, 1, (options.simulations, len(layers)))
        stacks_nm = mean_nm * (1 + spread * draws)
        simulated = features.of(simulate(stacks_nm))
        return [
            _line(np.vstack([x, simulated]), np.append(y[:, layer], stacks_nm[:, layer]), options.penalty)
            for x, y in noisy
        ]

    fits = Parallel(return_as="generator")(delayed(fit_layer)(layer) for layer in layers)
    lines = np.stack(list(track(fits, "Fitting a model a layer", len(layers))), axis=-1)
    return [nn.Sequential(features, Linear(line[:-1], line[-1])) for line in lines]


def _line(x: Array, y: Array, penalty: float) -> Array:
    """A ridge's weights and then its bias. Standardisation is folded in, since each layer has its own."""
    standardise = Standardise(x)
    [weights] = ridge_weights(standardise.of(x), y, [penalty])
    weights /= standardise.spread.numpy()
    return np.append(weights, y.mean() - standardise.mean.numpy() @ weights)
