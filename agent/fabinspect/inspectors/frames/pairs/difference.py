"""How surprising each difference between two dies is, given the noise of the pair itself."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from fabinspect.arrays import Array, Map
from fabinspect.bundle.network import Network
from fabinspect.inspectors.frames.robust import TINY, clipped

SCALES_PX = (1.0, 1.7, 3.0)  # of the Gaussians in the ONNX graph
SHADING_PX = 12  # faint differences wider than this are shading or charging
SAMPLES = 30_000
EDGE_SHARES = np.array([0, 0.3, 0.5, 0.65, 0.76, 0.84, 0.9, 0.94, 0.97, 0.988, 1])  # pixels by edge strength
LEVEL_SHARES = np.linspace(0, 1, 11)  # and by brightness
LEVEL_FACTORS = (0.75, 1.5)  # the least and most that brightness may scale the noise by
TABLE_STEPS = 1024
QUANTILE, QUANTILE_SIGMAS = 0.9, 1.645  # not the median, which is 0 along a binarised edge
REACH_PX = 9  # of the bank's filters
STRIP_ROWS = 64


def blur(image: Map, sigma_px: float) -> Map:
    return np.asarray(cv2.GaussianBlur(image, (0, 0), sigma_px), np.float32)


def slopes(image: Map) -> tuple[Map, Map]:
    """Along x and along y, for each pixel of distance."""
    along_x, along_y = (cv2.Sobel(image, -1, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
    return np.asarray(along_x, np.float32), np.asarray(along_y, np.float32)


def sampled(overlap: NDArray[np.bool_]) -> Array:
    """Flat indices of enough pixels for statistics, on no grid that a pattern could share."""
    count = min(SAMPLES, overlap.size)
    spaced = np.sort(np.arange(count) * (np.sqrt(5) - 1) / 2 % 1 * overlap.size).astype(int)
    return np.asarray(spaced[overlap.ravel()[spaced]])


def compare(
    image: Map, reference: Map, overlap: NDArray[np.bool_], bank: Network, contrast_floor: float
) -> tuple[Map, Map]:
    """The difference, and its size in sigmas at the scale where that is largest."""
    sample = sampled(overlap)
    smooth = blur(reference, 1)
    edges = np.sum(np.square(slopes(smooth)), axis=0)
    # Two dies differ in gain, focus and line width: each is one term of this fit.
    terms = [reference, smooth, blur(reference, 2), blur(reference, 4), smooth**2, np.sqrt(edges)]
    difference = (image - _fitted(image, terms, sample)) * overlap
    difference -= blur(clipped(difference, 4), SHADING_PX) * overlap
    floor = contrast_floor * np.ptp(np.quantile(smooth.ravel()[sample], [0.01, 0.99]))
    # An edge may lie just outside the overlap, so its rim is taken for one.
    rim = cv2.erode(overlap.view(np.uint8), np.ones((3, 3), np.uint8), borderValue=(0,)) == 0
    edges[rim] += np.quantile(edges.ravel()[sample], 0.97)
    differences, edge_energies = in_strips(bank, np.stack([difference, edges])[:, None])
    score = np.zeros_like(image)
    for scale_px, size, energy in zip(SCALES_PX, abs(differences), edge_energies, strict=True):
        # Edges are rough and move, so noise grows with their strength; shot noise grows with brightness.
        edge = np.sqrt(abs(energy))
        strengths, sigmas = _sigmas_by(edge.ravel()[sample], size.ravel()[sample], EDGE_SHARES)
        sigmas = np.maximum.accumulate(sigmas)
        noise = _looked_up(edge, [*strengths, 3 * strengths[-1]], [*sigmas, 3 * sigmas[-1]])
        ratios = size.ravel()[sample] / (noise.ravel()[sample] + TINY)
        levels, factors = _sigmas_by(smooth.ravel()[sample], ratios, LEVEL_SHARES)
        noise *= _looked_up(smooth, levels, np.clip(factors, *LEVEL_FACTORS))
        np.maximum(score, size / np.sqrt(noise**2 + np.float32(floor**2 / scale_px + TINY)), out=score)
    return difference, score * overlap


def in_strips(bank: Network, images: Map) -> Map:
    """The runtime copies its input once for each tap of a filter, and a strip's copies stay in the cache."""
    blurred = np.empty((len(images), len(SCALES_PX), *images.shape[2:]), np.float32)
    for top in range(0, images.shape[2], STRIP_ROWS):
        above = min(top, REACH_PX)
        [strip] = bank(images[:, :, top - above : top + STRIP_ROWS + REACH_PX])
        blurred[:, :, top : top + STRIP_ROWS] = strip[:, :, above : above + STRIP_ROWS]
    return blurred


def _fitted(image: Map, terms: list[Map], sample: Array) -> Map:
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


def _sigmas_by(key: Map, sizes: Map, shares: Array) -> tuple[Array, Array]:
    """The mean key and the sigma of `sizes` in each group of pixels, taken in order of key."""
    groups = np.split(np.argsort(key), (shares[1:-1] * len(key)).astype(int))
    sigmas = [np.sort(sizes[group])[int(QUANTILE * len(group))] / QUANTILE_SIGMAS for group in groups]
    return np.array([key[group].mean() for group in groups]), np.array(sigmas)


def _looked_up(image: Map, knots: Any, values: Any) -> Map:
    """np.interp by way of a table, which is several times faster on an image."""
    table = np.interp(np.linspace(knots[0], knots[-1], TABLE_STEPS), knots, values).astype(np.float32)
    steps = (image.clip(knots[0], knots[-1]) - knots[0]) * np.float32(TABLE_STEPS / (np.ptp(knots) + TINY))
    return np.asarray(table.take(steps.astype(np.intp), mode="clip"))
