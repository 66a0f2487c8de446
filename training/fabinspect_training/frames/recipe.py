"""The keys of a frames recipe."""

from typing import Literal, Self

from pydantic import Field, model_validator

from fabinspect.inspectors.frames.optics import Optics
from fabinspect.inspectors.frames.settings import Camera, Comparison, Stepping, Tool, Widths
from fabinspect.inspectors.frames.simulator.wafer import Pattern, Shape
from fabinspect.inspectors.frames.thresholds import Limits
from fabinspect.strict import Strict
from fabinspect_training.trainers import Recipe

SCAN_TABLES = {"method", "optics", "scan", "camera", "pattern", "bridges", "paper"}
LEAST_PERIOD_PX, MOST_PERIOD_PX = 2.9, 110  # a coarser frame cannot be shifted by part of a pixel


class Bridges(Widths):
    must_see_nm: float | None = Field(None, gt=0)  # by default twice what a typical scan is sure of
    least_signal_kept: float = Field(0.8, ge=0, lt=1)  # of a sound tool's, or of the user's typical scan's
    max_focus_error_nm: float | None = Field(None, gt=0)  # by default the depth of focus


class Effort(Strict):
    clean_samples: int = Field(150, ge=2, le=100_000)  # simulated, to calibrate the thresholds
    cluttered_scans: int = Field(1200, ge=10, le=100_000)  # simulated, to train the second stage


class Paper(Strict):
    """The defaults are the paper's, as far as its text gives them."""

    shapes: list[Shape] = Field(["parallel", "perpendicular"], min_length=1, max_length=3)
    seeds_nm: list[float] = Field([22, 32, 42], min_length=1, max_length=10)
    trials: int = Field(20, ge=1, le=50)
    library: Literal["offset", "scale"] = "scale"
    eigenvalue_power: float = Field(2, ge=0, le=2)  # the distance divides by the eigenvalue to this power
    rule: Literal["relative", "calibrated"] = "relative"
    margin: float = Field(1.1, ge=1, le=2.1)  # c
    loss: Literal["category-1", "category-2"] = "category-1"
    iterations: int = Field(30, ge=0, le=1000)  # of the descent; 0 keeps the start
    start: tuple[float, float] = (2.25, 2)  # w1, w2

    @model_validator(mode="after")
    def _in_the_domain(self) -> Self:
        if not self.start[0] > self.start[1] >= 1:
            raise ValueError("start must be [w1, w2] with w1 > w2 >= 1")
        if min(self.seeds_nm) <= 4:
            raise ValueError("each of seeds_nm must be over 4, as its library reaches 4 nm below it")
        return self


class FramesRecipe(Recipe):
    mode: Literal["scan", "die-to-die"]
    limits: Limits = Limits()
    effort: Effort = Effort()
    method: Literal["matched-filter", "paper"] = "matched-filter"
    optics: Optics | None = None
    scan: Stepping | None = None
    camera: Camera = Camera()
    pattern: Pattern = Pattern()
    bridges: Bridges = Bridges()
    paper: Paper = Paper()
    comparison: Comparison = Comparison()

    @model_validator(mode="after")
    def _suits_its_mode(self) -> Self:
        unused = SCAN_TABLES if self.mode == "die-to-die" else {"comparison"}
        if misplaced := sorted(unused & self.model_fields_set):
            raise ValueError(f'{", ".join(misplaced)}: not used when mode is "{self.mode}"')
        if "paper" in self.model_fields_set and self.method != "paper":
            raise ValueError('paper: this table needs method = "paper"')
        if self.mode == "scan":
            if not (self.optics and self.scan):
                raise ValueError("a scan's recipe needs the tables [optics] and [scan]")
            _check_geometry(self.optics, self.scan)
        return self

    @property
    def tool(self) -> Tool:
        return Tool.model_validate(self.model_dump(include={"optics", "scan", "camera"}))


def _check_geometry(optics: Optics, scan: Stepping) -> None:
    period_px = 1 / optics.cutoff_per_px
    if not LEAST_PERIOD_PX <= period_px <= MOST_PERIOD_PX:
        raise ValueError(
            f"optics: wavelength_nm / numerical_aperture is {period_px:.3g} pixels and must be from "
            f"{LEAST_PERIOD_PX} to {MOST_PERIOD_PX}; pixel_nm is measured on the wafer, not on the sensor"
        )
    if scan.step_px < period_px:
        raise ValueError(
            f"scan.step_px: it must be at least {period_px:.1f}, the blur of these optics, "
            "or the wafer cannot be told from what is fixed to the camera"
        )
