"""Band-limited images between their samples."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from fabinspect.inspectors.frames.arrays import Map

REACH = 4  # of the Lanczos kernel, in samples
TAPS = np.arange(-REACH, REACH + 1)
FINE = np.linspace(-0.75, 0.75, 25)  # where a peak is sought around its highest sample


def lanczos(offsets: Any) -> Map:
    """For each offset from the middle of `TAPS`, the weights that give the value there."""
    distance = np.subtract.outer(offsets, TAPS)
    weights = np.sinc(distance) * np.sinc(distance / REACH) * (abs(distance) < REACH)
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True), np.float32)


_UPSAMPLE = lanczos(FINE)


def sample_at(image: Map, down: float, right: float) -> Map:
    """The image as seen from `down` samples lower and at most one to the `right`; zero outside it."""
    whole = round(down)
    rows = np.pad(lanczos(down - whole), (abs(whole) + whole, abs(whole) - whole))
    return np.asarray(cv2.sepFilter2D(image, -1, lanczos(right), rows, borderType=cv2.BORDER_CONSTANT))


def patches(image: NDArray[Any], rows: NDArray[Any], columns: NDArray[Any]) -> NDArray[Any]:
    """The samples around each point, over the image's last two axes; its edge repeats."""
    ys = (rows[:, None] + TAPS).clip(0, image.shape[-2] - 1)
    xs = (columns[:, None] + TAPS).clip(0, image.shape[-1] - 1)
    return image[..., ys[:, :, None], xs[:, None, :]]


def summits(around: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """The height of each patch's peak, and its offset down and right of the middle."""
    fine = (_UPSAMPLE @ around @ _UPSAMPLE.T).reshape(len(around), len(FINE) ** 2)
    down, right = np.divmod(fine.argmax(axis=1), len(FINE))
    return fine.max(axis=1), FINE[down], FINE[right]
