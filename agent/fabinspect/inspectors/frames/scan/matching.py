"""A mosaic seen through every template, and its peaks."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fabinspect.arrays import Array, Map
from fabinspect.inspectors.frames.defects import BRIDGES
from fabinspect.inspectors.frames.interpolation import lanczos, patches, summits
from fabinspect.inspectors.frames.robust import TINY, clipped, spread
from fabinspect.inspectors.frames.scan.condition import Gauge
from fabinspect.inspectors.frames.scan.pattern import upright_seams, without_pattern
from fabinspect.inspectors.frames.scan.stitching import Mosaic
from fabinspect.inspectors.frames.scan.whitening import noise_by_column, whitened

# The first templates are those of BRIDGES, and the rest are other scattering phases.
HANDICAP = 1.0  # sigmas taken from the other phases, so that bridges get most of the false alarms
OFF_GRID = 0.75  # the least share of a peak's height that its nearest cell shows
MAX_PEAKS = 3000  # of one mosaic, strongest first
EXTENSION, PREDICTION_RIDGE = 6, 0.01  # rows predicted beyond each edge, and how cautiously
PREDICTION_CELLS = 20_000


@dataclass(frozen=True)
class Peaks:
    """Local maxima of the score. Positions are in cells of the mosaic."""

    down: Array
    right: Array
    score: Array
    responses: Array  # [peak, filter]

    @property
    def cells(self) -> tuple[Array, Array]:
        return np.rint(self.down).astype(int), np.rint(self.right).astype(int)

    def __getitem__(self, which: Array) -> "Peaks":
        return Peaks(self.down[which], self.right[which], self.score[which], self.responses[which])


class Match:
    def __init__(self, mosaic: Mosaic, gauge: Gauge) -> None:
        self.mosaic = mosaic
        self.wafer = without_pattern(mosaic.wafer)
        self.condition = gauge.read(mosaic, self.wafer)
        self.wafer += upright_seams(mosaic.profile, mosaic.views, spread(self.wafer))
        self.responses = gauge.bank(_extended(self.wafer)[None, None])[0][0, :, EXTENSION:-EXTENSION]
        self.covariance = noise_by_column(mosaic, self.responses, gauge.bank)
        templates = self.condition.templates * mosaic.gain
        self.weights = whitened(self.covariance, templates)  # [column, template, filter]
        self.sigma_nm = 1 / np.einsum("xtf,tf->xt", self.weights, templates)
        by_column = np.ascontiguousarray(self.weights.transpose(1, 2, 0), np.float32)
        self.z = np.einsum("tfx,fyx->tyx", by_column, self.responses)
        self.strength = self.z.max(axis=0)

    def peaks(self, least_score: float) -> Peaks:
        handicaps = HANDICAP * (np.arange(len(self.z)) >= len(BRIDGES))
        is_top = self.strength == cv2.dilate(self.strength, np.ones((3, 3), np.uint8))
        rows, columns = np.nonzero(is_top & (self.strength > OFF_GRID * least_score))
        strongest = np.argsort(-self.strength[rows, columns])[:MAX_PEAKS]
        rows, columns = rows[strongest], columns[strongest]
        around = patches(self.z, rows, columns)
        height, down, right = (
            part.reshape(around.shape[:2]) for part in summits(around.reshape(-1, *around.shape[2:]))
        )
        scores = height - handicaps[:, None]
        best = scores.argmax(axis=0), np.arange(len(rows))
        ys = (rows + down[best]).clip(0, self.z.shape[1] - 1)
        xs = (columns + right[best]).clip(0, self.z.shape[2] - 1)
        return Peaks(ys, xs, scores[best], self.responses_at(ys, xs))[scores[best] >= least_score]

    def responses_at(self, down: Array, right: Array) -> Array:
        rows, columns = np.rint(down).astype(int), np.rint(right).astype(int)
        around = patches(self.responses, rows, columns)
        return np.asarray(np.einsum("fpyx,py,px->pf", around, lanczos(down - rows), lanczos(right - columns)))


def _extended(wafer: Map) -> Map:
    """With rows added by linear prediction: a hard edge would ring in the filters and raise false alarms."""
    runs = sliding_window_view(
        clipped(wafer[:, :: wafer.size // PREDICTION_CELLS + 4]), 2 * EXTENSION, axis=0
    ).reshape(-1, 2 * EXTENSION)
    moments = runs.T @ runs
    moments += (PREDICTION_RIDGE * moments[0, 0] + TINY) * np.eye(len(moments), dtype=np.float32)
    onward = np.linalg.solve(moments[:EXTENSION, :EXTENSION], moments[:EXTENSION, EXTENSION:]).T
    return np.vstack([(onward @ wafer[EXTENSION - 1 :: -1])[::-1], wafer, onward @ wafer[-EXTENSION:]])
