"""What a goniometer sends."""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from fabinspect.inspection import Reading
from fabinspect.inspectors.ars.tool.hemisphere import SIZE
from fabinspect.protocol.arrays import FloatRows, Floats

MAX_POINTS = 200_000  # of a scan: six times a full image
MAX_INTENSITY = 1e30  # instruments write about 1e38 for an overload


class ScatterReading(Reading):
    """Points in the order measured. With none, it opens a scan that the agent steers."""

    positions_deg: FloatRows = Field(default_factory=lambda: np.empty((0, 2)))  # where the arm really was
    intensity: Floats = Field(default_factory=lambda: np.empty(0))
    scan_s: float | None = Field(None, ge=0)  # since the scan began, by the tool's clock

    @property
    def asks_for_commands(self) -> bool:
        return len(self.intensity) == 0

    @model_validator(mode="after")
    def _are_points(self) -> Self:
        count = len(self.intensity)
        if self.positions_deg.shape != (count, 2):
            raise ValueError(f"positions_deg must hold an [alpha, beta] for each of the {count} intensities")
        if count > MAX_POINTS:
            raise ValueError(f"it has {count} points, and a scan may have {MAX_POINTS}")
        outside = ((self.positions_deg < 0) | (self.positions_deg > SIZE)).any(axis=1)
        if outside.any():
            raise ValueError(
                f"the position {self.positions_deg[outside.argmax()].tolist()} is off the hemisphere: "
                f"alpha and beta run from 0 to {SIZE} degrees"
            )
        if (abs(self.intensity) > MAX_INTENSITY).any():
            raise ValueError(f"an intensity is over {MAX_INTENSITY:g}: the detector is saturated")
        return self


READING = ScatterReading
