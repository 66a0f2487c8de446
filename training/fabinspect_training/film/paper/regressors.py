"""The paper's models, each from standardised features to every layer's thickness."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import torch
from scipy.linalg import cho_factor, cho_solve
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVR
from torch import Tensor, nn

from fabinspect.arrays import Array
from fabinspect_training.film.paper.features import constant

SVR_MARGIN_NM = 0.05  # the paper gives none; this is below a TEM's error
BATCH, LEARNING_RATE = 128, 0.003
NETWORKS = {"nn2": ([8], 0.0), "nn3": ([512] * 2, 0.5), "nn4": ([512] * 3, 0.5)}  # hidden widths, dropout


class Linear(nn.Module):
    def __init__(self, weights: Array, bias: Array) -> None:
        super().__init__()
        self.weights, self.bias = constant(weights), constant(bias)

    def forward(self, x: Tensor) -> Tensor:
        return x @ self.weights + self.bias


class RadialBasis(nn.Module):
    def __init__(self, centres: Array, gamma: float) -> None:
        super().__init__()
        self.exponent = Linear(2 * gamma * centres.T, -gamma * (centres**2).sum(axis=1))
        self.gamma = gamma

    def forward(self, x: Tensor) -> Tensor:
        return torch.exp(self.exponent(x) - self.gamma * (x**2).sum(1, keepdim=True))


def ridge_weights(x: Array, y: Array, penalties: Sequence[float]) -> Iterator[Array]:
    """The w of least |x w + mean(y) - y|^2 + penalty |w|^2, which the paper nears by conjugate gradients."""
    wide = len(x) < x.shape[1]  # solve whichever system is smaller
    centred = y - y.mean(axis=0)
    gram, target = (x @ x.T, centred) if wide else (x.T @ x, x.T @ centred)
    for penalty in penalties:
        solution = cho_solve(cho_factor(gram + penalty * np.eye(len(gram)), overwrite_a=True), target)
        yield x.T @ solution if wide else solution


def ridge(x: Array, y: Array, penalties: Sequence[float]) -> Iterator[nn.Module]:
    return (Linear(weights, y.mean(axis=0)) for weights in ridge_weights(x, y, penalties))


def support_vectors(x: Array, y: Array, costs: Sequence[float]) -> Iterator[nn.Module]:
    """One machine a layer. They share a kernel matrix, and so do their exported sums."""
    gamma = 1 / x.shape[1]
    kernel, basis = rbf_kernel(x, gamma=gamma), RadialBasis(x, gamma)
    for cost in costs:
        weights, bias = np.zeros_like(y), np.zeros(y.shape[1])
        for layer, thickness_nm in enumerate(y.T):
            machine = SVR(kernel="precomputed", C=cost, epsilon=SVR_MARGIN_NM).fit(kernel, thickness_nm)
            weights[machine.support_, layer], bias[layer] = machine.dual_coef_[0], machine.intercept_[0]
        yield nn.Sequential(basis, Linear(weights, bias))


def network(x: Array, y: Array, name: str, epochs: int, seed: int) -> nn.Module:
    torch.manual_seed(seed)
    widths, dropout = NETWORKS[name]
    model = nn.Sequential()
    for fan_in, fan_out in pairwise([x.shape[1], *widths]):
        model.extend([nn.Linear(fan_in, fan_out), nn.BatchNorm1d(fan_out), nn.ReLU()])
    output = nn.Linear(widths[-1], y.shape[1])
    output.bias.data = constant(y.mean(axis=0)).data  # else most of the training goes on reaching the mean
    model.extend([nn.Dropout(dropout), output])
    inputs, targets = constant(x), constant(y)
    optimiser = torch.optim.Adam(model.parameters(), LEARNING_RATE, fused=True)
    for _ in range(epochs):
        for batch in torch.randperm(len(x)).split(BATCH):
            if len(batch) > 1:  # batch normalisation needs two
                optimiser.zero_grad()
                nn.functional.mse_loss(model(inputs[batch]), targets[batch]).backward()
                optimiser.step()
    return model.eval().requires_grad_(False)
