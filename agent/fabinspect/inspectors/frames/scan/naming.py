"""The second stage: what each peak is and, for a bridge, how wide.

A small network reads each peak's size, phase and surroundings. It only names: a peak is dropped as
an echo solely beside a far stronger one, so the network cannot turn a failing scan into a pass.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fabinspect.inspectors.frames.arrays import Model
from fabinspect.inspectors.frames.defects import Defect
from fabinspect.inspectors.frames.scan.matching import BRIDGES, Match, Peaks
from fabinspect.inspectors.frames.settings import Widths

NAMES = ("bridge", "particle", "seam", "echo")  # an echo is a diffraction ring or a ghost
BRIDGE, ECHO = NAMES.index("bridge"), NAMES.index("echo")
ECHO_SOURCE = 9  # sigmas: nothing weaker has an echo that could be listed
SOURCE_RATIO = 1.2
RADII = np.arange(3, 33)  # cells
RINGS = (0, 2, 5, 10, 17)  # where each ring starts in RADII
ANGLES = np.linspace(0, 2 * np.pi, 72, endpoint=False)
NEAR, FAR = slice(1, 8), slice(8, None)  # of RADII
WIDTH_STEPS = np.linspace(-4, 4, 33)  # sigmas around the measured width


def name(match: Match, peaks: Peaks, namer: Model, widths: Widths, binning: int) -> list[Defect]:
    if not len(peaks.score):
        return []
    features, may_be_echo = describe(match, peaks, widths)
    logits = namer(features)[0]
    logits[~may_be_echo, ECHO] = -np.inf
    x_px, y_px = positions_px(match, peaks, binning)
    defects = []
    for index, kind in enumerate(logits.argmax(axis=1)):
        if kind == ECHO:
            continue
        label, details = NAMES[kind], {}
        if kind == BRIDGE:
            column = round(peaks.right[index])
            z = match.weights[column, : len(BRIDGES)] @ peaks.responses[index]
            label, details = _size(z, match.sigma_nm[column, : len(BRIDGES)], widths)
        defects.append(Defect(x_px[index], y_px[index], label, peaks.score[index], details))
    return defects


def positions_px(match: Match, peaks: Peaks, binning: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """x and y in the scan's first frame."""
    x, y = peaks.right + match.mosaic.left, peaks.down + match.mosaic.top
    return (x + 0.5) * binning - 0.5, (y + 0.5) * binning - 0.5


def describe(match: Match, peaks: Peaks, widths: Widths) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """The network's input for each peak, and whether something near it could have cast it."""
    rows, columns = peaks.cells
    each = np.arange(len(rows))
    z = np.einsum("ptf,pf->pt", match.weights[columns], peaks.responses)
    height, shape = z.max(axis=1), z[:, : len(BRIDGES)].argmax(axis=1)
    as_bridge = z[each, shape]
    whitened = np.linalg.solve(match.covariance[columns], peaks.responses[..., None])[..., 0]
    unexplained = np.sqrt(np.maximum(np.sum(whitened * peaks.responses, axis=1) - as_bridge**2, 0))
    width = as_bridge * match.sigma_nm[columns, shape] / widths.median_nm

    ys = np.rint(peaks.down[:, None, None] + np.outer(np.sin(ANGLES), RADII)).astype(int)
    xs = np.rint(peaks.right[:, None, None] + np.outer(np.cos(ANGLES), RADII)).astype(int)
    around = match.strength[_mirrored(ys, match.z.shape[1]), _mirrored(xs, match.z.shape[2])]
    inside = (ys >= 0) & (ys < match.z.shape[1]) & (xs >= 0) & (xs < match.z.shape[2])
    ring_tops = np.maximum.reduceat((around * inside).max(axis=1), RINGS, axis=1)
    ring_means = np.add.reduceat(around.mean(axis=1), RINGS, axis=1) / np.diff([*RINGS, len(RADII)])
    row_top = match.strength.max(axis=1)[(rows[:, None] + np.arange(-3, 4)).clip(0, match.z.shape[1] - 1)]
    row_top = row_top.max(axis=1)
    lines = [_line(around[..., reach], inside[..., reach]) for reach in (NEAR, FAR, slice(1, None))]

    relative = np.column_stack([as_bridge, unexplained, ring_tops, row_top, lines[0]]) / height[:, None]
    absolute = np.column_stack([height, unexplained, width, ring_tops, ring_means, *lines])
    features = np.column_stack([shape, np.arcsinh(relative), np.arcsinh(absolute)]).astype(np.float32)
    source = np.maximum(ring_tops.max(axis=1), row_top)
    return features, source > np.maximum(ECHO_SOURCE, SOURCE_RATIO * height)


def _mirrored(index: NDArray[Any], length: int) -> NDArray[Any]:
    return np.asarray(abs((index + length - 1) % (2 * length - 2) - (length - 1)))


def _line(around: NDArray[Any], inside: NDArray[np.bool_]) -> NDArray[Any]:
    """Strength along the strongest line through each peak: in all, on each side, and off the line."""
    rays = (np.sum(np.sqrt(abs(around)) * inside, axis=2) + 1) / (inside.sum(axis=2) + 1)
    sides = np.sort(rays.reshape(len(rays), 2, -1), axis=1)
    best = sides[np.arange(len(rays)), :, sides.sum(axis=1).argmax(axis=1)]
    return np.column_stack([best, sides[:, 0].max(axis=1), np.median(rays, axis=1)]) ** 2


def _size(z: NDArray[Any], sigma_nm: NDArray[Any], widths: Widths) -> tuple[str, dict[str, float]]:
    """The likelier shape, and the mean and sigma of the width over both shapes."""
    signal = np.maximum(z[:, None] + WIDTH_STEPS, 0.1)  # [shape, step], in sigmas
    width_nm = signal * sigma_nm[:, None]
    surprise = np.log(width_nm / widths.median_nm) / widths.log_sigma
    log_posterior = z[:, None] * signal - signal**2 / 2 - surprise**2 / 2 - np.log(signal)
    posterior = np.exp(log_posterior - log_posterior.max())
    posterior /= posterior.sum()
    mean_nm = np.sum(posterior * width_nm)
    return BRIDGES[posterior.sum(axis=1).argmax()], {
        "width_nm": mean_nm,
        "width_sigma_nm": np.sqrt(np.sum(posterior * (width_nm - mean_nm) ** 2)),
        "shape_probability": posterior.sum(axis=1).max(),
    }
