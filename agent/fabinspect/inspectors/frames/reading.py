"""What a camera sends: one frame of a scan, or an image with its reference."""

from pydantic import Field, field_validator

from fabinspect.arrays import Array
from fabinspect.inspection import Reading
from fabinspect.protocol.arrays import Image

MAX_PIXELS = 2**26  # 8192 x 8192
MAX_SIDE_PX = 32_000  # OpenCV warps no image of 32,767 pixels a side
MAX_COUNTS = 1e12  # squares and sums of these stay finite in float32
MAX_TRAVEL_PX = 1e12


class Frame(Reading):
    image: Image
    reference: Image | None = None  # die to die only
    frame: int | None = Field(None, ge=0)  # the camera's own count, from any start
    # A site at x in a frame taken at stage position 0 is at x - stage_x_px in this one.
    stage_x_px: float | None = Field(None, ge=-MAX_TRAVEL_PX, le=MAX_TRAVEL_PX)

    @field_validator("image", "reference")
    @classmethod
    def _within_limits(cls, image: Array | None) -> Array | None:
        if image is not None:
            check_size(*image.shape)
            if image.dtype.itemsize > 2 and max(float(image.max()), -float(image.min())) > MAX_COUNTS:
                raise ValueError(f"it holds values beyond {MAX_COUNTS:.0e}, which are no camera's counts")
        return image


def check_size(height: int, width: int) -> None:
    if not 0 < height * width <= MAX_PIXELS or max(height, width) > MAX_SIDE_PX:
        raise ValueError(
            f"the image is {width} x {height} pixels; it must have from 1 to {MAX_PIXELS:,}, "
            f"and at most {MAX_SIDE_PX:,} a side"
        )


READING = Frame
