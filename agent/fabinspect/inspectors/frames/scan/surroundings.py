"""What lies around each peak: rings show a particle's fringes, and rays show a seam."""

import numpy as np

from fabinspect.arrays import Array, Map

RADII = np.r_[3:16, 16:64:2]  # cells
RINGS = (0, 2, 5, 10, 15, 21)  # where each starts in RADII
REACHES = (9, 21, len(RADII))  # where each ray ends in RADII
ANGLES = np.linspace(0, 2 * np.pi, 180, endpoint=False)
RING_ANGLES = slice(None, None, 3)
CLIP = 3  # sigmas, so that a ray through one particle is no line
ROW_CELLS = 3


def rings(strength: Map, rows: Array, columns: Array) -> tuple[Array, Array]:
    """The greatest and the mean strength in each ring."""
    around = _sampled(strength[None], 0, rows, columns, ANGLES[RING_ANGLES])
    sums, counts = (np.add.reduceat(each.sum(axis=2), RINGS, axis=1) for each in (around, around != 0))
    return np.maximum.reduceat(around.max(axis=2), RINGS, axis=1), sums / np.maximum(counts, 1)


def row_tops(strength: Map, rows: Array) -> Array:
    """The greatest strength along each peak's row, where a particle's ghosts would lie."""
    near = (rows[:, None] + np.arange(-ROW_CELLS, ROW_CELLS + 1)).clip(0, len(strength) - 1)
    return np.asarray(strength.max(axis=1)[near].max(axis=1))


def lines(z: Map, template: Array, rows: Array, columns: Array) -> Array:
    """Evidence of a line through each peak, in its own template's output, at three lengths.

    An even seam too faint to see adds up along a ray. A ragged one shows in the squares.
    """
    around = _sampled(z, template, rows, columns, ANGLES).clip(-CLIP, CLIP)
    within = np.array([np.arange(1, len(RADII)) < reach for reach in REACHES], np.float32)
    counts, sums, squares = (
        within @ each[:, 1:] for each in ((around != 0).astype(np.float32), around, around**2)
    )
    features = []
    for excess in (sums, (squares - counts) / 2):
        sides = (excess / np.sqrt(counts + 1)).reshape(len(rows), len(REACHES), 2, -1)
        weaker, stronger = sides.min(axis=2), sides.max(axis=2)
        best = (weaker + stronger).argmax(axis=2)[..., None]
        features += [np.take_along_axis(side, best, axis=2)[..., 0] for side in (weaker, stronger)]
        features += [weaker.max(axis=2), sides.mean(axis=(2, 3)), sides.std(axis=(2, 3))]
    return np.hstack(features)


def _sampled(layers: Map, layer: Array | int, rows: Array, columns: Array, angles: Array) -> Map:
    """[peak, radius, angle], and exactly zero outside the mosaic."""
    reach = RADII[-1]
    padded = np.pad(layers, ((0, 0), (reach, reach), (reach, reach)))
    down, right = (np.rint(np.outer(RADII, turn(angles))).astype(int) for turn in (np.sin, np.cos))
    centres = np.ravel_multi_index((layer, rows + reach, columns + reach), padded.shape)
    offsets, flat = down * padded.shape[2] + right, padded.ravel()
    return np.array([flat.take(centre + offsets) for centre in centres])
