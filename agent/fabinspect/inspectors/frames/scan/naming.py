"""The second stage: what each peak is and, for a bridge, how wide.

A small network reads each peak's size, phase and surroundings. It only names: a peak is dropped as
an echo solely beside a far stronger one, so the network cannot turn a failing scan into a pass.
"""

import numpy as np
from numpy.typing import NDArray

from fabinspect.arrays import Array, Map
from fabinspect.bundle.network import Network
from fabinspect.inspectors.frames.defects import BRIDGES, Defect
from fabinspect.inspectors.frames.scan import surroundings
from fabinspect.inspectors.frames.scan.matching import Match, Peaks
from fabinspect.inspectors.frames.settings import Widths

NAMES = ("bridge", "particle", "seam", "echo")  # an echo is a diffraction ring or a ghost
BRIDGE, ECHO = NAMES.index("bridge"), NAMES.index("echo")
BRIDGE_DOUBT = 1  # in log odds: halves the false bridges among clutter, and costs no bridge on plain wafer
ECHO_SOURCE = 9  # sigmas: nothing weaker has an echo that could be listed
SOURCE_RATIO = 1.2
EDGE_CELLS = 6  # nearer the mosaic's edge than this, part of a peak is cut off
WIDEST_SIGMAS, LEAST_LOG_SIGMA = 2.5, 0.3  # of the expected widths; anything wider is no bridge
WIDTH_STEPS = np.linspace(-4, 4, 33)  # sigmas around the measured width


def name(match: Match, peaks: Peaks, namer: Network, widths: Widths, binning: int) -> list[Defect]:
    if not len(peaks.score):
        return []
    features, possible = describe(match, peaks, widths)
    logits = np.where(possible, namer(features)[0], -np.inf)
    logits[:, BRIDGE] -= BRIDGE_DOUBT
    x_px, y_px = match.mosaic.to_px(peaks.down, peaks.right, binning)
    defects = []
    for index, named in enumerate(logits.argmax(axis=1)):
        if named == ECHO:
            continue
        label, details = NAMES[named], dict[str, float]()
        if named == BRIDGE:
            column = round(peaks.right[index])
            z = match.weights[column, : len(BRIDGES)] @ peaks.responses[index]
            label, details = _size(z, match.sigma_nm[column, : len(BRIDGES)], widths)
        defects.append(Defect(x_px[index], y_px[index], label, peaks.score[index], details))
    return defects


def describe(match: Match, peaks: Peaks, widths: Widths) -> tuple[Map, NDArray[np.bool_]]:
    """The network's input for each peak, and which of `NAMES` it could have at all."""
    rows, columns = peaks.cells
    each = np.arange(len(rows))
    z = np.einsum("ptf,pf->pt", match.weights[columns], peaks.responses)
    height, shape = z.max(axis=1), z[:, : len(BRIDGES)].argmax(axis=1)
    as_bridge = z[each, shape]
    whitened = np.linalg.solve(match.covariance[columns], peaks.responses[..., None])[..., 0]
    unexplained = np.sqrt(np.maximum(np.sum(whitened * peaks.responses, axis=1) - as_bridge**2, 0))
    width = as_bridge * match.sigma_nm[columns, shape] / widths.median_nm

    ring_tops, ring_means = surroundings.rings(match.strength, rows, columns)
    row_top = surroundings.row_tops(match.strength, rows)
    lines = surroundings.lines(match.z, z.argmax(axis=1), rows, columns)
    from_edge = np.minimum(
        *(np.minimum(at, n - 1 - at) for at, n in zip(peaks.cells, match.strength.shape, strict=True))
    )
    relative = np.column_stack([as_bridge, unexplained, ring_tops, ring_means, row_top]) / height[:, None]
    absolute = np.column_stack([height, unexplained, width, ring_tops, ring_means, lines])
    features = np.column_stack(
        [shape, from_edge.clip(0, EDGE_CELLS), np.arcsinh(relative), np.arcsinh(absolute)]
    )
    source = np.maximum(ring_tops.max(axis=1), row_top)
    possible = np.full((len(rows), len(NAMES)), True)
    possible[:, BRIDGE] = width < np.exp(WIDEST_SIGMAS * max(widths.log_sigma, LEAST_LOG_SIGMA))
    possible[:, ECHO] = source > np.maximum(ECHO_SOURCE, SOURCE_RATIO * height)
    return features.astype(np.float32), possible


def _size(z: Array, sigma_nm: Array, widths: Widths) -> tuple[str, dict[str, float]]:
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
