"""Separating the wafer from what is fixed to the camera.

In log intensity, frame n is camera(x) + wafer(x + position_n) + noise. Each part is estimated in
turn from what the other leaves. Where the wafer is bright, its frames count for little in the
camera's part: a plain mean would print a ghost of every particle at each step along its row.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from fabinspect.arrays import Array, Map
from fabinspect.inspectors.frames.interpolation import sample_at
from fabinspect.inspectors.frames.robust import TINY, spread
from fabinspect.inspectors.frames.scan.pattern import roughly_without_pattern

ROUGH_PASSES = 2
PRIOR_VIEWS = 2  # a frame's noise over the roughness, in power: shrinks what few frames have seen
BRIGHT_SIGMAS = 2.5
PROFILE_ROWS, FLICKER_ROWS = 32, 64
LOST_VIEWS = 0.45  # of a bridge's signal stays in the camera's part, in frames (measured on simulations)


@dataclass(frozen=True)
class Mosaic:
    wafer: Map
    travels: Array  # of each frame along the scan, in cells
    views: Map  # how many frames saw each column
    profile: Map  # each column's level by the median of its views, which no one frame can move
    noise: Map  # what is left of one frame without its pattern, scaled to the noise of a single view
    gain: float  # the share of a small feature's signal that `wafer` keeps
    top: float  # where its first cell lies in the scan's first frame, in cells
    left: int

    @property
    def well_seen(self) -> slice:
        """The columns that have at least half the most views."""
        columns = np.flatnonzero(self.views >= self.views.max() / 2)
        return slice(columns[0], columns[-1] + 1)

    def to_px(self, down: Array, right: Array, binning: int) -> tuple[Array, Array]:
        """x and y in the scan's first frame."""
        return (right + self.left + 0.5) * binning - 0.5, (down + self.top + 0.5) * binning - 0.5

    def to_cells(self, x_px: float, y_px: float, binning: int) -> tuple[float, float]:
        """Down and right."""
        return (y_px + 0.5) / binning - 0.5 - self.top, (x_px + 0.5) / binning - 0.5 - self.left


def residuals(frames: Sequence[Map]) -> Map:
    """Frames less their mean, and less the flicker of that mean, which a wrong black level leaves."""
    left = np.array(frames)
    camera = left.mean(axis=0)
    camera -= camera.mean()
    # A pattern that moves with the wafer says nothing of flicker.
    speckle = roughly_without_pattern(camera[:FLICKER_ROWS])
    power = float(np.vdot(speckle, speckle)) + TINY
    for frame in left:
        share = float(np.vdot(frame[:FLICKER_ROWS] - camera[:FLICKER_ROWS], speckle)) / power
        cv2.addWeighted(frame, 1, camera, -1 - share, -cv2.mean(frame)[0], frame)
    return left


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

    def wafer_given(camera: Map, *, finely: bool) -> Map:
        total = np.zeros((height, len(views)), np.float32)
        for frame, span, offset in zip(frames, spans, offsets, strict=True):
            is_near = not finely and abs(offset[0]) < 0.5
            cv2.accumulate(frame - camera if is_near else sample_at(frame - camera, *-offset), total[:, span])
        return np.asarray(total / views, np.float32)

    def camera_given(wafer: Map, *, subtract: bool) -> Map:
        shrunk = wafer * (views / (views + PRIOR_VIEWS))
        weights = quietness(shrunk)
        total, weight = np.zeros((2, height, width), np.float32)
        for frame, span, offset in zip(frames, spans, offsets, strict=True):
            left = frame - sample_at(shrunk[:, span], *offset) if subtract else frame
            cv2.accumulateProduct(weights[:, span], left, total)
            cv2.accumulate(weights[:, span], weight)
        return np.asarray(total / weight)

    # The first estimates of the wafer are full of ghosts, so they serve only to find what is bright.
    camera = np.zeros((height, width), np.float32)
    for _ in range(ROUGH_PASSES):
        camera = camera_given(wafer_given(camera, finely=False), subtract=False)
    camera = camera_given(wafer_given(camera, finely=True), subtract=True)
    wafer = wafer_given(camera, finely=True)
    middle = count // 2
    noise = frames[middle] - camera - sample_at(wafer[:, spans[middle]], *offsets[middle])
    noise = roughly_without_pattern(noise)
    freedom = np.maximum(1 - 1 / views[spans[middle]] - 1 / count, 1 / 3)
    some = slice(None, None, max(1, height // PROFILE_ROWS))
    levels = np.full((count, len(views)), np.inf, np.float32)
    for level, frame, span, offset in zip(levels, frames, spans, offsets, strict=True):
        rows = np.sort(frame[some] - camera[some], axis=0)
        level[span] = sample_at(rows[len(rows) // 4 : -len(rows) // 4].mean(axis=0)[None], 0, -offset[1])
    middles = np.array([(views - 1) // 2, views // 2], int)
    profile = np.take_along_axis(np.sort(levels, axis=0), middles, axis=0).mean(axis=0)
    return Mosaic(
        wafer, positions[:, 1], views, profile, noise / np.sqrt(freedom), 1 - LOST_VIEWS / count, top, left
    )


def quietness(wafer: Map) -> Map:
    """Near 1 on plain wafer, and near 0 on anything that stands out of it."""
    energy = cv2.blur((wafer / (BRIGHT_SIGMAS * spread(wafer))) ** 2, (5, 5))
    return np.asarray(1 / (1 + np.minimum(energy, 1e6) ** 2), np.float32)
