"""Matched filters, whitened by the noise of the scan in hand.

The ONNX bank spans the whitened filters of every likely noise spectrum. Its outputs' covariance C
is measured on each mosaic, and the filter for a template t is then their sum weighted by C^-1 t.
"""

import cv2
import numpy as np

from fabinspect.arrays import Array, Map
from fabinspect.bundle.network import Network
from fabinspect.inspectors.frames.robust import TINY, middle
from fabinspect.inspectors.frames.scan.stitching import Mosaic

NOISE_SIDE = 128  # cells of one frame from which its noise is measured
RIDGE = 0.003  # of the mean variance: keeps a template's errors from being amplified where noise is low
LEAST_NOISE = 1e-5  # in log intensity


def whitened(covariance: Array, templates: Array) -> Array:
    """Weights [..., template, filter], with which the noise comes out as 1."""
    unit = np.eye(covariance.shape[-1])
    total = np.einsum("...ii", covariance)[..., None, None]
    weights = np.linalg.solve(covariance + (RIDGE * total / len(unit) + TINY**2) * unit, templates.T)
    weights /= np.sqrt(np.sum(weights * (covariance @ weights), axis=-2, keepdims=True)) + TINY
    return np.asarray(weights.swapaxes(-1, -2))


def noise_by_column(mosaic: Mosaic, responses: Map, bank: Network) -> Array:
    """Covariances [column, filter, filter].

    Roughness is the same in every view of a site, and the frames' noise falls with their number.
    """
    typical = _covariance(responses[:, :, mosaic.well_seen])
    patch = np.ascontiguousarray(mosaic.noise[:NOISE_SIDE, -2 * NOISE_SIDE :])
    one_view = _covariance(bank(patch[None, None])[0][0])
    # Where there are more views than is typical, the gain is kept only as far as it is safe.
    excess = 1 / mosaic.views - np.mean(1 / mosaic.views[mosaic.well_seen])
    room = 0.5 / max(np.linalg.eigvals(np.linalg.solve(typical, one_view)).real.max(), TINY)
    return np.asarray(typical + np.maximum(excess, -room)[:, None, None] * one_view)


def _covariance(responses: Map) -> Array:
    """Of the filters' outputs, away from the image's edge and from anything that stands out."""
    inner = responses[:, 2:-2, 2:-2]
    energy = cv2.blur(np.einsum("fyx,fyx->yx", inner, inner), (9, 9))
    loud = (energy > 2.5 * middle(energy[::3, ::3])).astype(np.uint8)
    quiet = cv2.dilate(loud, np.ones((7, 7), np.uint8)) == 0
    if quiet.mean() < 0.25:
        quiet = energy <= middle(energy)
    samples = (inner * quiet).reshape(len(inner), -1)
    covariance = (samples @ samples.T).astype(np.float64) / quiet.sum()
    return np.asarray(covariance + (LEAST_NOISE**2 + 1e-5 * covariance.trace()) * np.eye(len(inner)))
