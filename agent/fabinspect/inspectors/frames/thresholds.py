"""From the two rates that a recipe asks for to two thresholds on the score."""

import math

from pydantic import Field

from fabinspect.strict import Strict


class Limits(Strict):
    false_alarms_per_megapixel: float = Field(1.0, gt=0, le=100)  # sets what is listed
    false_fail_rate: float = Field(0.01, gt=0, lt=1)  # of clean measurements; sets what is certain


class Tail(Strict):
    """How often clean wafer scores high: above `start`, score^power falls off exponentially."""

    start: float = Field(gt=0)
    per_megapixel: float = Field(gt=0)  # peaks above `start`
    scale: float = Field(gt=0)
    power: float = Field(gt=0)  # 2 for Gaussian noise
    safety: float = Field(1, ge=1)  # `certain` aims this many times under the false-fail rate
    least_certain: float = 0  # above all the clean samples, where they were too few to show the rate

    def score_at(self, per_megapixel: float) -> float:
        rarity = max(math.log(self.per_megapixel / per_megapixel), 0)
        return float((self.start**self.power + self.scale * rarity) ** (1 / self.power))

    def listed(self, limits: Limits) -> float:
        return self.score_at(limits.false_alarms_per_megapixel)

    def certain(self, limits: Limits, megapixels: float) -> float:
        """A larger area gives noise more tries, so it takes a higher score to fail it."""
        peaks = -math.log1p(-limits.false_fail_rate)  # a Poisson count with this mean is 0 often enough
        return max(self.score_at(peaks / self.safety / megapixels), self.listed(limits), self.least_certain)
