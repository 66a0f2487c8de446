"""The layout recipe."""

from functools import cache
from typing import Literal

from llvmlite.binding import get_host_cpu_features
from pydantic import Field, NonNegativeInt, PositiveInt

from fabinspect.inspectors.layout.settings import Method, Tone
from fabinspect.inspectors.layout.twin.process import Process
from fabinspect.strict import Strict
from fabinspect_training.trainers import Recipe


@cache
def _cpu_has_bfloat16() -> bool:
    return bool(get_host_cpu_features().get("avx512bf16"))


class Library(Strict):
    paper_patterns: int = Field(50, ge=0, le=50)  # each in five variants
    marginal_patterns: int = Field(600, ge=4)
    max_density: float = Field(0.75, gt=0, le=1)
    held_out: float = Field(0.1, gt=0, le=0.3)  # for calibration, and as much again for the test
    image_tiles: int = Field(80, ge=2)
    held_out_image_tiles: int = Field(30, ge=2)


class Training(Strict):
    risk_steps: PositiveInt = 2000
    image_steps: PositiveInt = 600
    fine_tune_steps: NonNegativeInt = 150
    label_steps: PositiveInt = 200
    paper_width: int = Field(8, ge=2, le=64)  # channels of the paper's U-Net at full resolution
    precision: Literal["auto", "float32", "bfloat16"] = "auto"

    @property
    def in_bfloat16(self) -> bool:
        """It is quicker where the CPU has it, and far slower where it does not."""
        return _cpu_has_bfloat16() if self.precision == "auto" else self.precision == "bfloat16"


class LayoutRecipe(Recipe):
    kind: Literal["layout"]
    method: Method = "slim"
    tone: Tone = "lines"
    hotspot_probability: float = Field(0.3, ge=0.01, le=0.99)
    coverage: float = Field(0.9, ge=0.5, le=0.99)
    process: Process = Field(default_factory=Process)
    library: Library = Field(default_factory=Library)
    training: Training = Field(default_factory=Training)
