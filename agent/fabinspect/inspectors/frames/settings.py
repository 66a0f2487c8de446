"""What a frames bundle's manifest holds."""

from typing import Annotated, Literal

from pydantic import Field

from fabinspect.inspectors.frames.optics import Optics
from fabinspect.inspectors.frames.thresholds import Limits, Tail
from fabinspect.strict import Strict


class Stepping(Strict):
    step_px: float = Field(gt=0, le=4000)  # a site at x in one frame is near x - step_px in the next
    step_tolerance: float = Field(0.35, gt=0, le=0.5)  # as a share of the step
    needs_texture: bool = True  # false trusts the stage on a wafer too smooth to be seen moving


class Camera(Strict):
    black_level: float | None = Field(None, ge=-1e9, le=1e9)  # counts with no light
    # The most that a sound tool's resolved image changes between frames, rms, over its mean.
    noise: float = Field(0.006, gt=0, le=1)


class Tool(Strict):
    optics: Optics
    scan: Stepping
    camera: Camera = Camera()


class Widths(Strict):
    """The log-normal spread of widths that bridges are expected to have."""

    median_nm: float = Field(35, gt=0, le=1000)
    log_sigma: float = Field(0.35, ge=0.05, le=3)


class MatchedScan(Strict):
    method: Literal["matched-filter"] = "matched-filter"
    tool: Tool
    widths: Widths
    must_see_nm: float  # a scan too noisy to be certain of a parallel bridge this wide is not passed
    least_signal_kept: float = 0  # nor one that keeps less of a sound tool's signal to noise
    max_focus_error_nm: float | None = None  # nor one further from the recipe's defocus


class Library(Strict):
    shape: Literal["parallel", "perpendicular", "H"]
    width_nm: float


class PaperScan(Strict):
    method: Literal["paper"] = "paper"
    tool: Tool
    libraries: list[Library]
    margin: float | None  # the paper's c; none where the threshold is calibrated instead


class Comparison(Strict):
    pixel_nm: float | None = Field(None, gt=0)  # on the wafer; gives positions in um
    least_overlap: float = Field(0.7, ge=0.5, le=1)  # of the image, that its reference must cover
    contrast_floor: float | None = Field(None, ge=0, le=1)  # the least noise, over the pattern's contrast
    must_see: float | None = Field(
        None, gt=0
    )  # a pair too noisy to be sure of a spot of this contrast is review


class DieToDie(Comparison):
    method: Literal["die-to-die"] = "die-to-die"


class Settings(Strict):
    limits: Limits
    tail: Tail
    detector: Annotated[MatchedScan | PaperScan | DieToDie, Field(discriminator="method")]

    @property
    def tool(self) -> Tool | None:
        """Of a scan. Die-to-die needs to know nothing of its tool."""
        return None if isinstance(self.detector, DieToDie) else self.detector.tool

    @property
    def listed_score(self) -> float:
        return self.tail.listed(self.limits)

    def certain_score(self, area_px: float) -> float:
        return self.tail.certain(self.limits, area_px / 1e6)
