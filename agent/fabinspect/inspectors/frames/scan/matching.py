"""Matched filters, whitened by the noise of the scan in hand.

The ONNX bank spans the whitened filters of every likely noise spectrum. Its outputs' covariance C
is measured on this mosaic, and the filter for a template t is then their sum weighted by C^-1 t.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fabinspect.arrays import Array, Map
from fabinspect.bundle.network import Network
from fabinspect.inspectors.frames.defects import BRIDGES
from fabinspect.inspectors.frames.interpolation import lanczos, patches, summits
from fabinspect.inspectors.frames.robust import TINY, clipped, spread
from fabinspect.inspectors.frames.scan.pattern import upright_seams, without_pattern
from fabinspect.inspectors.frames.scan.stitching import Mosaic

# The first templates are those of BRIDGES, and the rest are other scattering phases.
HANDICAP = 1.0  # sigmas taken from the other phases, so that bridges get most of the false alarms
OFF_GRID = 0.75  # the least share of a peak's height that its nearest cell shows
MAX_PEAKS = 3000  # of one mosaic, strongest first
NOISE_SIDE = 128  # cells of one frame from which its noise is measured
RIDGE = 0.003  # of the mean variance: keeps a template's errors from being amplified where noise is low
LEAST_NOISE = 1e-5  # in log intensity
EXTENSION, PREDICTION_RIDGE = 6, 0.01  # rows predicted beyond each edge, and how cautiously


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
    """A mosaic seen through every template. `templates` are the bank's outputs for 1 nm of width."""

    def __init__(self, mosaic: Mosaic, bank: Network, templates: Array) -> None:
        self.mosaic = mosaic
        self.wafer = without_pattern(mosaic.wafer)
        self.wafer += upright_seams(mosaic.profile, mosaic.views, spread(self.wafer))
        self.responses = bank(_extended(self.wafer)[None, None])[0][0, :, EXTENSION:-EXTENSION]
        self.covariance = self._measure_noise(bank)  # [column, filter, filter]
        self.templates = templates * mosaic.gain
        ridge = RIDGE * np.einsum("xii->x", self.covariance) / len(self.responses)
        steadied = self.covariance + ridge[:, None, None] * np.eye(len(self.responses))
        weights = np.linalg.solve(steadied, self.templates.T[None])
        weights /= np.sqrt(np.sum(weights * (self.covariance @ weights), axis=1))[:, None]
        self.weights = weights.transpose(0, 2, 1)  # [column, template, filter]; the noise comes out as 1
        self.sigma_nm = 1 / np.einsum("xtf,tf->xt", self.weights, self.templates)
        by_column = self.weights.astype(np.float32) @ self.responses.transpose(2, 0, 1).copy()
        self.z = np.ascontiguousarray(by_column.transpose(1, 2, 0))  # [template, row, column]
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

    def _measure_noise(self, bank: Network) -> Array:
        """Roughness is the same in every view of a site, and the frames' noise falls with their number."""
        views = self.mosaic.views
        well_seen = np.flatnonzero(views >= views.max() / 2)
        typical = _covariance(self.responses[:, :, well_seen[0] : well_seen[-1] + 1])
        patch = without_pattern(self.mosaic.noise[:NOISE_SIDE, -2 * NOISE_SIDE :])
        one_view = _covariance(bank(patch[None, None])[0][0])
        # Where there are more views than is typical, the gain is kept only as far as it is safe.
        excess = 1 / views - np.mean(1 / views[well_seen])
        room = 0.5 / max(np.linalg.eigvals(np.linalg.solve(typical, one_view)).real.max(), TINY)
        return np.asarray(typical + np.maximum(excess, -room)[:, None, None] * one_view)


def _extended(wafer: Map) -> Map:
    """With rows added by linear prediction: a hard edge would ring in the filters and raise false alarms."""
    runs = sliding_window_view(clipped(wafer[:, ::4]), 2 * EXTENSION, axis=0).reshape(-1, 2 * EXTENSION)
    moments = runs.T @ runs
    moments += (PREDICTION_RIDGE * moments[0, 0] + TINY) * np.eye(len(moments), dtype=np.float32)
    onward = np.linalg.solve(moments[:EXTENSION, :EXTENSION], moments[:EXTENSION, EXTENSION:]).T
    return np.vstack([(onward @ wafer[EXTENSION - 1 :: -1])[::-1], wafer, onward @ wafer[-EXTENSION:]])


def _covariance(responses: Map) -> Array:
    """Of the filters' outputs, away from the image's edge and from anything that stands out."""
    inner = responses[:, 2:-2, 2:-2]
    energy = cv2.blur(np.einsum("fyx,fyx->yx", inner, inner), (9, 9))
    loud = (energy > 2.5 * np.median(energy[::3, ::3])).astype(np.uint8)
    quiet = cv2.dilate(loud, np.ones((7, 7), np.uint8)) == 0
    if quiet.mean() < 0.25:
        quiet = energy <= np.median(energy)
    samples = (inner * quiet).reshape(len(inner), -1)
    covariance = (samples @ samples.T).astype(np.float64) / quiet.sum()
    return np.asarray(covariance + (LEAST_NOISE**2 + 1e-5 * covariance.trace()) * np.eye(len(inner)))
