"""The synthetic library of section 3.6, from one simulated image and five peak values."""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import fft, ndimage

from fabinspect.arrays import Array
from fabinspect.inspectors.frames.paper.distance import BLUR_PERIODS, Eigenspace, stride_px
from fabinspect.inspectors.frames.settings import Library
from fabinspect.inspectors.frames.simulator.wafer import Bridge
from fabinspect_training.frames.recipe import FramesRecipe
from fabinspect_training.frames.scan.bank import signal_spectrum

WIDTH_STEPS_NM = (-4, -2, 0, 2, 4)
SEED = WIDTH_STEPS_NM.index(0)
# The 125 choices of an image for each pole, those that vary least first, as loss category 1 needs.
TRIPLES = np.array(sorted(itertools.product(range(5), repeat=3), key=np.var))
STEP_SIGMA = 2 / 28  # of a step
NOISE = 0.004  # of the peak
LEVELS = 2**14  # in one unit of intensity, for rounding as 16-bit images do
KEPT_VARIANCE = 0.99
MAX_COMPONENTS = 16


@dataclass(frozen=True)
class Seed:
    """One shape and width. Its random numbers are fixed before learning starts."""

    recipe: FramesRecipe
    library: Library

    @cached_property
    def _reach_px(self) -> int:
        """Half the side of the crop that drops the simulation's boundary."""
        return round(1 / self.recipe.tool.optics.cutoff_per_px)

    @cached_property
    def _simulated(self) -> tuple[Array, Array]:
        """The seed's image M, and the five peaks over its peak."""
        optics, reach = self.recipe.tool.optics, self._reach_px
        bridges = [Bridge(0, 0, self.library.shape, self.library.width_nm + step) for step in WIDTH_STEPS_NM]
        spectra = [signal_spectrum(optics, self.recipe.pattern, bridge, 12 * reach) for bridge in bridges]
        around = np.arange(-reach, reach + 1)
        images = fft.ifft2(np.array(spectra)).real[:, around[:, None], around]
        peaks = abs(images).max(axis=(1, 2))
        return images[SEED], peaks / peaks[SEED]

    def eigenspace(self, w: Array) -> Eigenspace:
        """Step 5 in every trial."""
        poles, power = self._poles(w), self.recipe.paper.eigenvalue_power
        trials = [_pca(self._images(poles, trial)) for trial in range(self.recipe.paper.trials)]
        count = max(len(vectors) for vectors, _, _ in trials)
        space = Eigenspace(
            np.zeros((len(trials), count, *trials[0][0].shape[1:]), np.float32),
            np.zeros((len(trials), count), np.float32),
            np.zeros((len(trials), len(TRIPLES), count), np.float32),
        )
        for trial, (vectors, eigenvalues, members) in enumerate(trials):
            space.vectors[trial, : len(vectors)] = vectors
            space.scales[trial, : len(vectors)] = eigenvalues ** (-power / 2)
            space.members[trial, :, : len(vectors)] = members
        return space

    def _poles(self, w: Array) -> Array:
        """Step 1: the five images A_j, zero-padded. They get step 3's blur here, as blurring is linear."""
        (w1, w2), (image, peaks), tool = w, self._simulated, self.recipe.tool
        if self.recipe.paper.library == "offset":
            poles = w2 * image + (w1 * peaks - w2)[:, None, None] * image.flat[abs(image).argmax()]
        else:
            poles = (w2 + w1 * (peaks - 1))[:, None, None] * image
        margin = 3 * round(tool.scan.step_px) + 2 * stride_px(tool.optics)
        padded = np.pad(np.rint(poles * LEVELS) / LEVELS, ((0, 0), (0, 0), (margin, margin)))
        sigma_px = BLUR_PERIODS / tool.optics.cutoff_per_px
        return np.asarray(ndimage.gaussian_filter(padded, (0, sigma_px, sigma_px)), np.float32)

    def _images(self, poles: Array, trial: int) -> Array:
        """Steps 2 to 4: tripoles with random steps, noise and the crop."""
        tool, rng = self.recipe.tool, np.random.default_rng([self.recipe.seed, trial])
        stride, step_px = stride_px(tool.optics), tool.scan.step_px
        jitter = rng.normal(size=(2, len(TRIPLES))).clip(-2, 2)
        left, right = np.rint(step_px * (1 + STEP_SIGMA * jitter)).astype(int)
        half_height, half_width = (
            int(reach) // stride for reach in (self._reach_px, step_px + self._reach_px)
        )
        rows = self._reach_px + stride * np.arange(-half_height, half_height + 1)
        columns = poles.shape[2] // 2 + stride * np.arange(-half_width, half_width + 1)
        columns = columns - (right > step_px)[:, None]

        def pole(which: int, shifts: Any) -> Array:
            shifted = columns + np.reshape(shifts, (-1, 1))
            return np.asarray(poles[TRIPLES[:, which, None, None], rows[:, None], shifted[:, None]])

        images = pole(0, left) - 2 * pole(1, 0) + pole(2, -right)
        images += NOISE * abs(images).max() * rng.standard_normal(images.shape, np.float32)
        images = np.rint(images * LEVELS) / LEVELS
        return np.asarray(images - images.mean(axis=(1, 2), keepdims=True))


def _pca(images: Array) -> tuple[Array, Array, Array]:
    """Eigenvectors, eigenvalues and each image's weights. The mean cancels in every distance, so it stays."""
    flat = images.reshape(len(images), -1)
    centred = flat - flat.mean(axis=0)
    values, mixes = (part[..., ::-1] for part in np.linalg.eigh(centred @ centred.T))
    count = min(np.searchsorted(np.cumsum(values), KEPT_VARIANCE * values.sum()) + 1, MAX_COMPONENTS)
    vectors = (mixes[:, :count] / np.sqrt(values[:count])).T @ centred
    return vectors.reshape(count, *images.shape[1:]), values[:count] / len(images), flat @ vectors.T
