"""Laying a reference over the image that it is for."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import fft

from fabinspect.arrays import Array, Map
from fabinspect.inspectors.frames.pairs.filters import blur, halved, slopes
from fabinspect.inspectors.frames.robust import TINY

COARSE_SIDE = 384  # images are halved to this for the search
FINE_SIDE = 1024  # and to this for the refinement
MAX_SHIFT = 0.3  # of each side
BLUR_PX = 1.5
HALF_BLUR_PX = 0.6  # which makes that much in an image of half the size
CANDIDATES = 4
LEAST_FIT = 0.35  # a correlation that noise alone does not reach
NEAREST_WINS = 0.01  # of the correlation, at the largest shift: settles ties in a periodic pattern
MAX_DISTORTION = 0.05  # of rotation and scale
STEADYING = 1e-4  # keeps the fit still along a direction in which the pattern does not vary
ITERATIONS = 12
SETTLED_PX = 0.01
BORDER_PX = 2
TILE_PX, DRIFT_TILES = 8, 3  # the drift is smooth over this many tiles
STIFFNESS = 0.03  # of the mean edge energy: holds the drift at zero where there are no edges


@dataclass(frozen=True)
class Alignment:
    reference: Map  # resampled to the image's pixels
    overlap: NDArray[np.bool_]
    offset_px: tuple[float, float]  # x, y of the image's centre in the reference, less its own


def align(image: Map, reference: Map) -> Alignment:
    """Both have one size, a mean of 0 and a spread of 1. With nothing in common, they stay as they are."""
    levels = [(image, reference)]
    while max(levels[-1][0].shape) > COARSE_SIDE and min(levels[-1][0].shape) > 64:
        levels.append((halved(levels[-1][0]), halved(levels[-1][1])))
    shift = _best_shift(*map(_blurred, levels[-1]))
    if shift is None:
        return Alignment(reference, np.full(image.shape, True), (0, 0))
    warp = np.column_stack([np.eye(2), shift])
    for depth, pair in reversed(list(enumerate(levels))):
        if max(pair[0].shape) <= FINE_SIDE or depth == len(levels) - 1:
            warp = _refined(_blurred(pair[0]), _blurred(pair[1]), warp)
        warp[:, 2] *= 2 if depth else 1
    centre = (np.array(image.shape[::-1]) - 1) / 2
    x_px, y_px = warp @ [*centre, 1] - centre
    moved = _undistorted(image, reference, warp)
    return Alignment(moved, _overlap(reference, warp, image.shape), (float(x_px), float(y_px)))


def _best_shift(image: Map, reference: Map) -> Array | None:
    """Of the peaks of plain and of phase correlation, each of which fails on some pairs, the best fit."""
    sides = np.array(image.shape)
    reach = (MAX_SHIFT * sides).astype(int)
    shape = [fft.next_fast_len(side, real=True) for side in sides + reach]
    spectra = (fft.rfft2((each - each.mean()).clip(-3, 3), shape) for each in (reference, image))
    cross = next(spectra) * next(spectra).conj()
    shifts = [np.zeros(2, int)]
    for whitening in (0, 0.5, 0.9):
        surface = fft.irfft2(cross / (abs(cross) + TINY) ** whitening, shape)
        surface = np.roll(surface, reach, axis=(0, 1))[: 2 * reach[0] + 1, : 2 * reach[1] + 1]
        peaks = np.argwhere(surface == cv2.dilate(surface, np.ones((5, 5), np.uint8)))
        shifts.extend(peaks[np.argsort(-surface[tuple(peaks.T)])[:CANDIDATES]] - reach)

    def fit(shift: Array) -> float:
        start, stop = np.maximum(-shift, 0), np.minimum(sides, sides - shift)
        ours = image[start[0] : stop[0], start[1] : stop[1]]
        theirs = reference[start[0] + shift[0] : stop[0] + shift[0], start[1] + shift[1] : stop[1] + shift[1]]
        return correlation(ours, theirs) - NEAREST_WINS * float(np.hypot(*shift / reach))

    best = max(np.unique(shifts, axis=0), key=fit)
    return np.asarray(best[::-1], float) if fit(best) > LEAST_FIT else None


def _refined(image: Map, reference: Map, start: Array) -> Array:
    """Gauss-Newton on an affine warp, a gain and an offset, with large differences weighted down."""
    stride = max(1, round(np.sqrt(image.size) / 200))
    grid = np.s_[::stride, ::stride]
    size = max(image.shape)
    ys, xs = (
        axis.ravel() / np.float32(size)
        for axis in np.mgrid[: len(image) : stride, : image.shape[1] : stride].astype(np.float32)
    )
    gx, gy = (slope[grid].ravel() for slope in slopes(image))
    ours = image[grid].ravel()
    terms = np.array([gx * xs, gx * ys, gx, gy * xs, gy * ys, gy, ours, np.ones_like(ours)])
    sampled, warp, shape = np.array([stride, stride, 1]), start.copy(), image[grid].shape
    inside = _overlap(reference, start * sampled, shape).ravel()
    weights = inside.astype(np.float32)
    for _ in range(ITERATIONS):
        difference = ours - _warped(reference, warp * sampled, shape, cv2.INTER_LINEAR).ravel()
        weighted = terms * weights
        normal = (weighted @ terms.T).astype(float)
        normal += (STEADYING * normal[:6, :6].trace() + TINY) * np.eye(len(normal))
        step = np.linalg.solve(normal, weighted @ difference)
        warp += step[:6].reshape(2, 3) / [size, size, 1]
        if abs(step[:6]).max() < SETTLED_PX:
            break
        squares = (difference - step[6:].astype(np.float32) @ terms[6:]) ** 2 * inside
        weights = inside / (1 + squares / (16 * squares.mean() + np.float32(TINY)))
    return warp if abs(warp[:, :2] - np.eye(2)).max() < MAX_DISTORTION else start


def _undistorted(image: Map, reference: Map, warp: Array) -> Map:
    """The reference under the warp and a smooth field of small shifts (Lucas-Kanade), as a beam drifts."""
    ours, theirs, half_warp = halved(image), halved(reference), warp / (1, 1, 2)
    ours, moved = (
        blur(each, HALF_BLUR_PX) for each in (ours, _warped(theirs, half_warp, ours.shape, cv2.INTER_LINEAR))
    )
    inside = _overlap(theirs, half_warp, ours.shape)
    gx, gy = (slope * inside / np.float32(2) for slope in slopes(moved))
    # No edge may pull by more than a pixel, so that a defect cannot bend the field towards itself.
    slope = np.sqrt(gx**2 + gy**2)
    difference = (ours - moved).clip(-slope, slope)
    tiles = [-(-side // TILE_PX) for side in image.shape[::-1]]
    xx, xy, yy, xd, yd = (
        cv2.GaussianBlur(cv2.resize(product, tiles, interpolation=cv2.INTER_AREA), (0, 0), DRIFT_TILES)
        for product in (gx * gx, gx * gy, gy * gy, gx * difference, gy * difference)
    )
    stiffness = np.float32(STIFFNESS * np.mean(xx + yy) + TINY)
    xx, yy = xx + stiffness, yy + stiffness
    determinant = xx * yy - xy**2
    shifts = (yy * xd - xy * yd) / determinant, (xx * yd - xy * xd) / determinant
    from_x, from_y = (cv2.resize(shift, image.shape[::-1]) for shift in shifts)
    for place, (by_x, by_y, start) in zip((from_x, from_y), warp, strict=True):
        place += (by_x * np.arange(image.shape[1]) + start).astype(np.float32)
        place += (by_y * np.arange(image.shape[0])[:, None]).astype(np.float32)
    return np.asarray(cv2.remap(reference, from_x, from_y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE))


def correlation(ours: Array, theirs: Array) -> float:
    ours, theirs = ours - ours.mean(), theirs - theirs.mean()
    return float(np.vdot(ours, theirs) / (np.linalg.norm(ours) * np.linalg.norm(theirs) + TINY))


def _overlap(reference: Map, warp: Array, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    inner = np.pad(np.ones(np.subtract(reference.shape, 2 * BORDER_PX), np.uint8), BORDER_PX)
    return _warped(inner, warp, shape, cv2.INTER_NEAREST) > 0


def _warped(image: Array, warp: Array, shape: tuple[int, ...], how: int) -> Array:
    flags = how | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, warp, shape[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE)


def _blurred(image: Map) -> Map:
    return blur(image, BLUR_PX)
