"""How surprising each difference between two dies is, given the noise of the pair itself."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from fabinspect.arrays import Array, Map
from fabinspect.bundle.network import Network
from fabinspect.inspectors.frames.pairs.difference import subtract
from fabinspect.inspectors.frames.pairs.filters import blur, sampled, slopes
from fabinspect.inspectors.frames.robust import TINY

SCALES_PX = (1.0, 1.7, 3.0)  # of the Gaussians in the ONNX graph
REACH_PX = 9  # of those Gaussians
RIM_PX = 2
STRIP_ROWS = 128 - 2 * REACH_PX
EDGE_SHARES = np.array([0, 0.3, 0.5, 0.65, 0.76, 0.84, 0.9, 0.94, 0.97, 0.988, 1])  # pixels by edge strength
LEVEL_SHARES = np.linspace(0, 1, 11)  # and by brightness
LEVEL_FACTORS = (0.75, 1.5)  # the least and most that brightness may scale the noise by
QUANTILE, QUANTILE_SIGMAS = 0.9, 1.645  # not the median, which is 0 along a binarised edge
# Strength and brightness are kept as bytes, which index tables of the noise.
CODES = np.arange(256)


class Scores(NamedTuple):
    difference: Map
    sigmas: Map  # its size at the scale where that is largest
    faintest: float  # a small spot on plain wafer that scores 1, over the pattern's contrast


def score(
    image: Map, reference: Map, overlap: NDArray[np.bool_], bank: Network, contrast_floor: float
) -> Scores:
    sample = sampled(overlap)
    smooth = blur(reference, 1)
    edges = np.asarray(cv2.magnitude(*slopes(smooth)), np.float32)
    difference = subtract(image, reference, smooth, edges, overlap, sample)
    darkest, brightest = np.quantile(smooth.take(sample), [0.01, 0.99])
    contrast = float(brightest - darkest) + TINY
    levels = np.asarray(
        cv2.addWeighted(smooth, 255 / contrast, smooth, 0, -255 * darkest / contrast, dtype=cv2.CV_8U)
    )

    # An edge may lie just outside the overlap, so its rim is taken for one.
    energy = np.square(edges, out=edges)
    rim = cv2.erode(overlap.view(np.uint8), np.ones((2 * RIM_PX + 1,) * 2, np.uint8), borderValue=(0,)) == 0
    energy[rim] += np.quantile(energy.take(sample), 0.97)
    energy *= 255**4 / (energy.max() + TINY)
    sizes = [np.empty_like(image) for _ in SCALES_PX]
    strengths = [np.empty_like(levels) for _ in SCALES_PX]
    for rows, (differences, energies) in in_strips(bank, difference, energy):
        for scale, (size, strength) in enumerate(zip(sizes, strengths, strict=True)):
            np.abs(differences[scale], out=size[rows])
            strength[rows] = np.sqrt(np.sqrt(energies[scale])) + np.float32(0.5)

    floors = [(contrast_floor * contrast) ** 2 / scale_px + TINY for scale_px in SCALES_PX]
    plain = []
    for size, strength, floor in zip(sizes, strengths, floors, strict=True):
        by_strength, by_level = _variances(size.take(sample), strength.take(sample), levels.take(sample))
        plain.append(np.sqrt(by_strength[0] + floor))
        for top in range(0, len(image), STRIP_ROWS):
            rows = slice(top, top + STRIP_ROWS)
            variance = cv2.LUT(strength[rows], by_strength) * cv2.LUT(levels[rows], by_level)
            size[rows] /= np.sqrt(variance + np.float32(floor))
    sigmas = sizes[0]
    for size in sizes[1:]:
        np.maximum(sigmas, size, out=sigmas)
    sigmas *= overlap
    # A Gaussian spot keeps half its height under a blur of its own width. Noise lowers the image's gain.
    (power, shared), _ = np.cov(smooth.take(sample), image.take(sample))
    return Scores(difference, sigmas, float(2 * plain[1] * power / (contrast * abs(shared) + TINY)))


def in_strips(bank: Network, difference: Map, energy: Map) -> Iterator[tuple[slice, Map]]:
    """Both at every scale, a few rows at a time, so that the runtime works within the cache."""
    for top in range(0, len(difference), STRIP_ROWS):
        above = min(top, REACH_PX)
        rows = slice(top - above, top + STRIP_ROWS + REACH_PX)
        [strip] = bank(np.array([difference[None, rows], energy[None, rows]]))
        yield slice(top, top + STRIP_ROWS), strip[:, :, above : above + STRIP_ROWS]


def _variances(sizes: Map, strengths: Array, levels: Array) -> tuple[Map, Map]:
    """By the code of edge strength, and its factor by the code of brightness.

    Edges are rough and move, so noise grows with their strength; shot noise grows with brightness.
    """
    codes, sigmas = _sigmas_by(strengths, sizes, EDGE_SHARES)
    edges, sigmas = codes**2, np.maximum.accumulate(sigmas)
    by_strength = np.interp(CODES**2, [*edges, 3 * edges[-1]], [*sigmas, 3 * sigmas[-1]]).astype(np.float32)
    codes, factors = _sigmas_by(levels, sizes / (by_strength.take(strengths) + TINY), LEVEL_SHARES)
    return by_strength**2, np.interp(CODES, codes, factors.clip(*LEVEL_FACTORS)).astype(np.float32) ** 2


def _sigmas_by(codes: Array, sizes: Map, shares: Array) -> tuple[Array, Array]:
    """The mean code and the sigma of `sizes` in each group of pixels, taken in order of code."""
    groups = np.split(np.argsort(codes, kind="stable"), (shares[1:-1] * len(codes)).astype(int))
    sigmas = [np.sort(sizes.take(group))[int(QUANTILE * len(group))] / QUANTILE_SIGMAS for group in groups]
    return np.array([codes.take(group).mean() for group in groups]), np.array(sigmas)
