"""Band-limited images between their samples."""

from typing import Any

import cv2
import numpy as np

from fabinspect.arrays import Array, Map

REACH = 4  # of the Lanczos kernel, in samples
TAPS = np.arange(-REACH, REACH + 1)
FINE = np.linspace(-0.75, 0.75, 25)  # where a peak is sought around its highest sample
SHIFT_STEPS = 256  # in one sample


def lanczos(offsets: Any) -> Map:
    """For each offset from the middle of `TAPS`, the weights that give the value there."""
    distance = np.subtract.outer(offsets, TAPS)
    weights = np.sinc(distance) * np.sinc(distance / REACH) * (abs(distance) < REACH)
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True), np.float32)


_UPSAMPLE = lanczos(FINE)
_SHIFTS = lanczos(np.linspace(-1, 1, 2 * SHIFT_STEPS + 1))


def sample_at(image: Map, down: float, right: float) -> Map:
    """The image as seen from `down` samples lower and at most one to the `right`; zero outside it."""
    whole = round(down)
    rows = np.zeros(len(TAPS) + 2 * abs(whole), np.float32)
    rows[abs(whole) + whole :][: len(TAPS)] = _SHIFTS[round((down - whole + 1) * SHIFT_STEPS)]
    columns = _SHIFTS[round((right + 1) * SHIFT_STEPS)]
    return np.asarray(cv2.sepFilter2D(image, -1, columns, rows, borderType=cv2.BORDER_CONSTANT))


def patches(image: Array, rows: Array, columns: Array) -> Array:
    """The samples around each point, over the image's last two axes; its edge repeats."""
    ys = (rows[:, None] + TAPS).clip(0, image.shape[-2] - 1)
    xs = (columns[:, None] + TAPS).clip(0, image.shape[-1] - 1)
    return image[..., ys[:, :, None], xs[:, None, :]]


def summits(around: Array) -> tuple[Array, Array, Array]:
    """The height of each patch's peak, and its offset down and right of the middle."""
    fine = (_UPSAMPLE @ around @ _UPSAMPLE.T).reshape(len(around), len(FINE) ** 2)
    down, right = np.divmod(fine.argmax(axis=1), len(FINE))
    return fine.max(axis=1), FINE[down], FINE[right]
