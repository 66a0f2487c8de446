"""Separating the wafer from what is fixed to the camera.

In log intensity, frame n is camera(x) + wafer(x + position_n) + noise. Each part is estimated in
turn from what the other leaves. Where the wafer is bright, its frames count for little in the
camera's part: a plain mean would print a ghost of every particle at each step along its row.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from fabinspect.arrays import Array, Map
from fabinspect.inspectors.frames.interpolation import sample_at
from fabinspect.inspectors.frames.robust import TINY, spread

PASSES = 3
PRIOR_VIEWS = 2  # a frame's noise over the roughness, in power: shrinks what few frames have seen
BRIGHT_SIGMAS = 2.5
PROFILE_ROWS = 32
LOST_VIEWS = 0.45  # of a bridge's signal stays in the camera's part, in frames (measured on simulations)


@dataclass(frozen=True)
class Mosaic:
    wafer: Map
    views: Map  # how many frames saw each column
    profile: Map  # each column's level by the median of its views, which no one frame can move
    noise: Map  # what is left of one frame, scaled to the noise of a single view
    gain: float  # the share of a small feature's signal that `wafer` keeps
    top: float  # where its first cell lies in the scan's first frame, in cells
    left: int

    def to_px(self, down: Array, right: Array, binning: int) -> tuple[Array, Array]:
        """x and y in the scan's first frame."""
        return (right + self.left + 0.5) * binning - 0.5, (down + self.top + 0.5) * binning - 0.5

    def to_cells(self, x_px: float, y_px: float, binning: int) -> tuple[float, float]:
        """Down and right."""
        return (y_px + 0.5) / binning - 0.5 - self.top, (x_px + 0.5) / binning - 0.5 - self.left


def residuals(frames: Map) -> Map:
    """Frames less their mean, and less the flicker of that mean, which a wrong black level leaves."""
    camera = frames.mean(axis=0)
    camera -= camera.mean()
    left = frames - camera
    flat = left.reshape(len(left), -1)
    shares = flat @ camera.ravel() / (float(np.vdot(camera, camera)) + TINY)
    for frame, share in zip(left, shares, strict=True):
        frame -= share * camera + frame.mean()
    return np.asarray(left)


def stitch(frames: Map, positions: Array) -> Mosaic:
    """From residual frames and their positions (down, right) in cells."""
    count, height, width = frames.shape
    top, left = float(np.median(positions[:, 0])), round(positions[0, 1])
    starts = np.rint(positions[:, 1]).astype(int) - left
    offsets = np.column_stack([positions[:, 0] - top, positions[:, 1] - left - starts])
    spans = [slice(start, start + width) for start in starts]
    views = np.zeros(starts[-1] + width, np.float32)
    for span in spans:
        views[span] += 1

    def wafer_given(camera: Map) -> Map:
        total = np.zeros((height, len(views)), np.float32)
        for frame, span, offset in zip(frames, spans, offsets, strict=True):
            total[:, span] += sample_at(frame - camera, *-offset)
        return np.asarray(total / views, np.float32)

    def camera_given(wafer: Map, weights: Map, *, subtract: bool) -> Map:
        total, weight = np.zeros((2, height, width), np.float32)
        for frame, span, offset in zip(frames, spans, offsets, strict=True):
            total += weights[:, span] * (frame - sample_at(wafer[:, span], *offset) if subtract else frame)
            weight += weights[:, span]
        return np.asarray(total / weight)

    camera = np.zeros((height, width), np.float32)
    wafer = wafer_given(camera)
    for index in range(PASSES):
        shrunk = wafer * (views / (views + PRIOR_VIEWS))
        # The first estimate of the wafer is full of ghosts, so it serves only to find what is bright.
        camera = camera_given(shrunk, _quietness(shrunk), subtract=index == PASSES - 1)
        wafer = wafer_given(camera)
    middle = count // 2
    noise = frames[middle] - camera - sample_at(wafer[:, spans[middle]], *offsets[middle])
    freedom = np.maximum(1 - 1 / views[spans[middle]] - 1 / count, 1 / 3)
    levels = np.full((count, len(views)), np.inf, np.float32)
    for level, frame, span, offset in zip(levels, frames, spans, offsets, strict=True):
        rows = np.sort((frame - camera)[:: max(1, height // PROFILE_ROWS)], axis=0)
        level[span] = sample_at(rows[len(rows) // 4 : -len(rows) // 4].mean(axis=0)[None], 0, -offset[1])
    middles = np.array([(views - 1) // 2, views // 2], int)
    profile = np.take_along_axis(np.sort(levels, axis=0), middles, axis=0).mean(axis=0)
    return Mosaic(wafer, views, profile, noise / np.sqrt(freedom), 1 - LOST_VIEWS / count, top, left)


def _quietness(wafer: Map) -> Map:
    """Near 1 on plain wafer, and near 0 on anything that stands out of it."""
    energy = cv2.blur((wafer / (BRIGHT_SIGMAS * spread(wafer))) ** 2, (5, 5))
    return np.asarray(1 / (1 + np.minimum(energy, 1e6) ** 2), np.float32)
