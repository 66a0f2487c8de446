"""What an ARS bundle's manifest holds. The sections are those of the recipe."""

from typing import Literal

import numpy as np
from pydantic import Field

from fabinspect.arrays import Array
from fabinspect.inspectors.ars.tool.hemisphere import SIZE, Reach
from fabinspect.inspectors.ars.tool.motion import Motion
from fabinspect.strict import Strict

MIN_POINTS = 8

Method = Literal["adaptive", "paper"]


class Scan(Reach):
    max_points: int = Field(648, ge=MIN_POINTS, le=SIZE**2)
    confidence: float | None = Field(None, ge=0.5, lt=1)  # with none, every scan takes all its points
    position_tolerance_deg: float = Field(0.75, gt=0, le=5)


class Limits(Strict):
    max_vacancy_percent: float = Field(ge=0, lt=100)
    pass_certainty: float = Field(0.99, ge=0.99, lt=1)
    fail_certainty: float = Field(0.98, gt=0.5, lt=1)
    max_unfamiliar_probability: float = Field(0.1, gt=0, le=0.1)  # for a pass, and to stop early at a fail


class Detector(Strict):
    saturation: float | None = Field(None, gt=0)  # a reading this high is clipped
    gain_drift_percent: float = Field(5, ge=0, le=50)  # one sigma, of laser and detector together


class Settings(Strict):
    method: Method
    scan: Scan
    limits: Limits
    motion: Motion
    detector: Detector
    levels_percent: list[float]  # rising; a class of merged levels goes by its highest
    merged_percent: list[tuple[float, float]] = Field(default_factory=list)  # a level, and its class
    mean_intensity: float  # of the training scans

    @property
    def over_limit(self) -> Array:
        return np.array(self.levels_percent) > self.limits.max_vacancy_percent
