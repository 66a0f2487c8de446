"""The paper's two kinds of detector noise (its section III-A)."""

import numpy as np
from numpy.random import Generator
from pydantic import Field

from fabinspect.arrays import Array
from fabinspect.strict import Strict


class Noise(Strict):
    snr_db: float | None = Field(None, ge=0, le=100)  # Gaussian, against the image's mean square
    speckle_variance: float = Field(0, ge=0, le=1)  # multiplicative

    def added_to(self, image: Array, rng: Generator) -> Array:
        """Either kind can make a reading negative, as a real detector's offset does."""
        noisy = image.astype(np.float32)
        if self.speckle_variance:
            noisy *= 1 + self.speckle_variance**0.5 * rng.standard_normal(image.shape, np.float32)
        if self.snr_db is not None:
            sigma = np.sqrt(np.mean(image**2) / 10 ** (self.snr_db / 10))
            noisy += sigma * rng.standard_normal(image.shape, np.float32)
        return noisy
