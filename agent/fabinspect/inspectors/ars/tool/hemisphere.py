"""The goniometer's angles, and the 180x180 image that unrolls them.

A position is `[alpha, beta]` in degrees. Alpha runs from one horizon (0) over the pole (90) to the other
(180), and beta turns that arc about the normal. Its pixel is column floor(alpha), row floor(beta).
"""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from fabinspect.arrays import Array
from fabinspect.strict import Strict

SIZE = 180
POLE_DEG = 90


def pixel_centres() -> Array:
    """The position of each pixel: (row, column, 2)."""
    centres = np.arange(SIZE) + 0.5
    return np.stack(np.meshgrid(centres, centres), axis=-1)


def pixel(positions_deg: Array) -> tuple[Array, Array]:
    """Rows and columns, ready to index an image."""
    index = np.clip(positions_deg, 0, SIZE - 1).astype(np.intp)
    return index[..., 1], index[..., 0]


def polar(positions_deg: Array) -> Array:
    """Theta from the normal and the azimuth phi, in radians, along the last axis."""
    alpha, beta = positions_deg[..., 0], positions_deg[..., 1]
    return np.radians(np.stack([abs(POLE_DEG - alpha), beta + 180 * (alpha > POLE_DEG)], axis=-1))


def direction_cosines(positions_deg: Array) -> Array:
    """The view from above, in which all speckles are the same size."""
    theta, phi = np.moveaxis(polar(positions_deg), -1, 0)
    return np.stack([np.sin(theta) * np.cos(phi), np.sin(theta) * np.sin(phi)], axis=-1)


class Reach(Strict):
    """Where the arm may be sent."""

    min_theta_deg: float = Field(3, ge=1, le=80)  # the source hides the pole
    max_theta_deg: float = Field(85, ge=10, le=90)  # the sample's holder hides the horizon
    min_beta_deg: float = Field(0, ge=0, le=180)
    max_beta_deg: float = Field(180, ge=0, le=180)

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if not self.allows(pixel_centres()).any():
            raise ValueError("the angle limits leave nowhere to go: each minimum must be under its maximum")
        return self

    def allows(self, positions_deg: Array) -> Array:
        theta, beta = abs(POLE_DEG - positions_deg[..., 0]), positions_deg[..., 1]
        in_theta = (self.min_theta_deg <= theta) & (theta <= self.max_theta_deg)
        return np.asarray(in_theta & (self.min_beta_deg <= beta) & (beta <= self.max_beta_deg))
