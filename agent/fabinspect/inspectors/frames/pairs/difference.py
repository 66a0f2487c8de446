"""How surprising each difference between two dies is, given the noise of the pair itself."""

from itertools import pairwise
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from fabinspect.inspectors.frames.arrays import Map, Model
from fabinspect.inspectors.frames.robust import TINY, clipped

SCALES_PX = (1.0, 1.7, 3.0)  # of the Gaussians in the ONNX graph
SHADING_PX = 12  # faint differences wider than this are shading or charging
SAMPLES = 60_000
EDGE_SHARES = np.array([0, 0.3, 0.5, 0.65, 0.76, 0.84, 0.9, 0.94, 0.97, 1])  # pixels by edge strength
QUANTILE, QUANTILE_SIGMAS = 0.9, 1.645  # not the median, which is 0 along a binarised edge


def blur(image: Map, sigma_px: float) -> Map:
    return np.asarray(cv2.GaussianBlur(image, (0, 0), sigma_px), np.float32)


def sampled(overlap: NDArray[np.bool_]) -> NDArray[Any]:
    """Flat indices of enough pixels for statistics, on no grid that a pattern could share."""
    count = min(SAMPLES, overlap.size)
    spaced = np.sort(np.arange(count) * (np.sqrt(5) - 1) / 2 % 1 * overlap.size).astype(int)
    return spaced[overlap.ravel()[spaced]]


def compare(
    image: Map, reference: Map, overlap: NDArray[np.bool_], bank: Model, contrast_floor: float
) -> tuple[Map, Map]:
    """The difference, and its size in sigmas at the scale where that is largest."""
    sample = sampled(overlap)
    smooth = blur(reference, 1)
    edges = sum(cv2.Sobel(smooth, -1, *order, scale=1 / 8) ** 2 for order in ((1, 0), (0, 1)))
    # Two dies differ in gain, focus and line width: each is one term of this fit.
    terms = [reference, smooth, blur(reference, 2), blur(reference, 4), smooth**2, np.sqrt(edges)]
    difference = (image - _fitted(image, terms, sample)) * overlap
    difference -= blur(clipped(difference, 4), SHADING_PX) * overlap
    floor = contrast_floor * np.ptp(np.quantile(smooth.ravel()[sample], [0.01, 0.99]))
    differences, edge_energies = bank(np.stack([difference, edges])[:, None])[0]
    score = np.zeros_like(image)
    for scale_px, size, energy in zip(SCALES_PX, abs(differences), edge_energies, strict=True):
        noise = _noise(size, np.sqrt(abs(energy)), sample)
        np.maximum(score, size / np.sqrt(noise**2 + np.float32(floor**2 / scale_px + TINY)), out=score)
    return difference, score * overlap


def _fitted(image: Map, terms: list[Map], sample: NDArray[Any]) -> Map:
    """Least squares, with the defects weighted down."""
    columns = np.array([*(term.ravel()[sample] for term in terms), np.ones(len(sample))])
    wanted, weights = image.ravel()[sample], np.ones(len(sample))
    for _ in range(3):
        weighted = columns * weights
        amounts = np.linalg.solve(weighted @ columns.T + 1e-3 * np.eye(len(columns)), weighted @ wanted)
        squares = (wanted - amounts @ columns) ** 2
        weights = 1 / (1 + squares / (16 * squares.mean() + TINY))
    *gains, offset = amounts.astype(np.float32)
    return np.asarray(sum(gain * term for gain, term in zip(gains, terms, strict=True)) + offset)


def _noise(size: Map, edge: Map, sample: NDArray[Any]) -> Map:
    """The sigma at each pixel. It grows with the strength of the edge there, which is rough and moves."""
    ordered = sample[np.argsort(edge.ravel()[sample])]
    groups = [ordered[start:stop] for start, stop in pairwise((EDGE_SHARES * len(ordered)).astype(int))]
    edges = [edge.ravel()[group].mean() for group in groups]
    sigmas = np.maximum.accumulate([np.quantile(size.ravel()[group], QUANTILE) for group in groups])
    noise = np.interp(edge, [*edges, 3 * edges[-1]], [*sigmas, 2 * sigmas[-1]])
    return np.asarray(noise / QUANTILE_SIGMAS, np.float32)
