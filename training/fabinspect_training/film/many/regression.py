"""The networks for many layers, learned from simulations of the calibrated process."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from scipy import linalg

from fabinspect.arrays import Array
from fabinspect.inspectors.film.light.optics import Grid
from fabinspect.parallel import in_parallel
from fabinspect_training.draft import Graph
from fabinspect_training.export import from_text
from fabinspect_training.film.calibration.variation import Variation

BATCH = 200
HELD_OUT = 0.08
SIMULATIONS_A_WEIGHT = 5
PENALTY = 1e-3
GUARD_COMPONENTS = 128
GUARD_MARGIN = 2.0  # over the strangest of the held-out simulations and the references


@dataclass(frozen=True)
class Simulations:
    x: Array  # [simulation, parameter]
    signals: Array  # [simulation, input]
    noise: Array  # [input]
    root: Array  # of the parameters' covariance

    @classmethod
    def draw(cls, variation: Variation, grid: Grid, count: int, seed: int) -> Self:
        root = np.linalg.cholesky(variation.covariance)
        seeds = [(seed, batch) for batch in range(-(-count // BATCH))]
        batches = in_parallel(partial(_batch, variation, grid, root), seeds, "Simulating wafers")
        x, signals = map(np.concatenate, zip(*batches, strict=True))
        return cls(x, signals, np.resize(variation.noise, signals.shape[1]).astype("f4"), root)

    def split(self) -> tuple[Self, Self]:
        """To learn from, and held out."""
        cut = int(HELD_OUT * len(self.x))
        learned, held = (
            replace(self, x=self.x[part], signals=self.signals[part]) for part in np.s_[cut:, :cut]
        )
        return learned, held


def as_input(signals: Array, wavelengths: int) -> Array:
    """From [spectrum, channel, row] to the networks' [spectrum, (angle, channel, wavelength)]."""
    return (
        signals.reshape(*signals.shape[:2], -1, wavelengths)
        .swapaxes(1, 2)
        .reshape(len(signals), -1)
        .astype("f4")
    )


def _batch(variation: Variation, grid: Grid, root: Array, seed: tuple[int, int]) -> tuple[Array, Array]:
    rng, model = np.random.default_rng(seed), variation.measurement(grid)
    x = variation.mean + rng.standard_normal((BATCH, len(root))) @ root.T
    signals = np.array([model.signal(each) for each in x])
    signals += rng.standard_normal(signals.shape) * np.resize(variation.noise, signals.shape[2])
    return x, as_input(signals, len(variation.wavelength_nm))


def principal_axes(simulations: Simulations, count: int) -> tuple[Array, Array, Array]:
    """The mean, axes[input, axis] in units of the noise, and the spread along each, by subspace iteration."""
    mean = simulations.signals.mean(axis=0)
    centred = (simulations.signals - mean) / simulations.noise
    count = min(count, len(centred) // SIMULATIONS_A_WEIGHT, max(1, centred.shape[1] // 2))
    axes = centred[: count + 20].T
    for _ in range(2):
        axes = linalg.qr((centred.T @ (centred @ linalg.qr(axes, mode="economic")[0])), mode="economic")[0]
    scores = (centred @ axes).astype(float)
    variances, turn = np.linalg.eigh(scores.T @ scores / len(scores))
    return mean, (axes @ turn[:, ::-1][:, :count]).astype("f4"), np.sqrt(variances[::-1][:count]).astype("f4")


def regression_network(simulations: Simulations, components: int, gates: int, rank: int) -> Graph:
    """Linear in the spectrum's principal components, and in their products with the first few.

    Those few follow the phase of the fringes, which decides what every other component means. A
    spectrum tells only so many combinations of the parameters, so the weights are cut to that `rank`.
    """
    mean, axes, spreads = principal_axes(simulations, components)
    axes = axes.astype("f2")  # halves the file, and what follows is fitted to the rounded values
    components = axes.shape[1]
    gates = int(
        np.clip(len(simulations.x) // (SIMULATIONS_A_WEIGHT * components) - 1, 1, min(gates, components))
    )
    scores = (simulations.signals - mean) / simulations.noise @ axes.astype("f4") / spreads
    gating = np.column_stack([np.ones(len(scores), "f4"), scores[:, :gates]])
    features = (gating[:, :, np.newaxis] * scores[:, np.newaxis]).reshape(len(scores), -1)
    centre, x_mean = features.mean(axis=0), simulations.x.mean(axis=0)
    features -= centre
    gram = (features.T @ features).astype(float) + PENALTY * len(features) * np.eye(len(centre))
    whitened = linalg.solve_triangular(simulations.root, (simulations.x - x_mean).T, lower=True).T
    moments = features.T @ whitened.astype("f4")
    full = linalg.solve(gram, moments, assume_a="pos")
    told = np.linalg.eigh(moments.T @ full)[1][:, -rank:]
    weights, spread = (full @ told).astype("f2"), (simulations.root @ told).T
    return from_text(
        f"""regression (float[batch, {len(mean)}] signal) => (float[batch, {len(x_mean)}] parameters) {{
            axes = Cast <to = 1> (half_axes)
            weights = Cast <to = 1> (half_weights)
            centred = Sub (signal, mean)
            weighted = Div (centred, noise)
            projected = MatMul (weighted, axes)
            scores = Div (projected, spreads)
            gating = Gemm (scores, first_few, constant_gate)
            column = Unsqueeze (gating, two)
            row = Unsqueeze (scores, one)
            products = Mul (column, row)
            features = Flatten (products)
            combinations = MatMul (features, weights)
            parameters = Gemm (combinations, spread, offset)
        }}""",
        {
            "mean": mean,
            "noise": simulations.noise,
            "half_axes": axes,
            "spreads": spreads,
            "first_few": np.eye(components, gates + 1, 1, "f4"),
            "constant_gate": np.eye(1, gates + 1, dtype="f4"),
            "one": np.array([1]),
            "two": np.array([2]),
            "half_weights": weights,
            "spread": spread.astype("f4"),
            "offset": (x_mean - centre @ weights.astype(float) @ spread).astype("f4"),
        },
        [simulations.signals[:1]],
    )


def guard_network(simulations: Simulations, usual: Array) -> Graph:
    """What of a spectrum the simulations cannot span, and its size over the limit that `usual` ones set."""
    mean, axes, _ = principal_axes(simulations, GUARD_COMPONENTS)
    weighted = (usual - mean) / simulations.noise
    limit = GUARD_MARGIN * np.linalg.norm(weighted - weighted @ axes @ axes.T, axis=1).max()
    return from_text(
        f"""guard (float[batch, {len(mean)}] signal)
            => (float[batch, {len(mean)}] residual, float[batch] strangeness) {{
            centred = Sub (signal, mean)
            weighted = Div (centred, noise)
            scores = MatMul (weighted, axes)
            left = Gemm <alpha = -1.0, transB = 1> (scores, axes, weighted)
            residual = Mul (left, noise)
            size = ReduceL2 <keepdims = 0> (left, one)
            strangeness = Div (size, limit)
        }}""",
        {
            "mean": mean,
            "noise": simulations.noise,
            "axes": axes,
            "one": np.array([1]),
            "limit": np.array(limit, "f4"),
        },
        [simulations.signals[:1]],
    )
