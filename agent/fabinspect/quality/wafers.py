"""Where on its wafer a reading and its defects lie."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field, PositiveFloat

from fabinspect.protocol.replies import Result
from fabinspect.strict import Strict

FLAW_LISTS = ("defects", "hotspots")
UM_PER_MM = 1000

Place = tuple[float, float]


class WaferLayout(Strict):
    diameter_mm: int = Field(300, ge=1, le=20_000)
    die_mm: tuple[PositiveFloat, PositiveFloat] | None = None  # the pitch, where messages do not give it
    centre_mm: Place = (0, 0)  # the wafer's, from the lower left corner of die 0,0

    def pitch_mm(self, result: Result) -> Place | None:
        die = result.die
        return (die.width_mm, die.height_mm) if die and die.width_mm and die.height_mm else self.die_mm

    def origin_mm(self, result: Result) -> Place | None:
        """The reading's own (0, 0) from the wafer's centre, if anything in the message tells it."""
        if point := result.origin or result.site:
            return point.x_mm, point.y_mm
        if result.die and (pitch := self.pitch_mm(result)):
            return result.die.x * pitch[0] - self.centre_mm[0], result.die.y * pitch[1] - self.centre_mm[1]
        return None


def flaws(result: Result) -> list[dict[str, Any]] | None:
    """Its defects or hotspots. None for a reading that did not look for any."""
    return next((result.findings[name] for name in FLAW_LISTS if name in result.findings), None)


def offset_um(flaw: Mapping[str, Any]) -> Place:
    """From the reading's origin. A pixel of unknown size stands for 1 um, so that no defect is lost."""
    return (flaw["x_um"], flaw["y_um"]) if "x_um" in flaw else (flaw["x_px"], flaw["y_px"])
