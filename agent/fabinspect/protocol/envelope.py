"""What a tool says about a measurement, beside the reading itself."""

from datetime import UTC, datetime
from typing import Annotated, Any, TypedDict

from pydantic import AfterValidator, AwareDatetime, BeforeValidator, Field, StringConstraints

from fabinspect.protocol.arrays import Blob
from fabinspect.strict import Strict

MAX_NAME_LENGTH = 256
MAX_FAULT_LENGTH = 4096
MAX_PARTS = 1_000_000
MAX_REACH_MM = 2_000  # from the centre of the largest display glass; um given as mm would flatten a map


def printable(text: str) -> str:
    """A name on disk need not be valid Unicode, and a message must be."""
    return text.encode(errors="replace").decode()


def _whole_number_as_text(value: Any) -> Any:
    return str(value) if type(value) is int else value


def _in_utc(time: datetime) -> datetime:
    if not 1970 <= time.year < 3000:
        raise ValueError(f"the year {time.year} cannot be right")
    return time.astimezone(UTC)


Name = Annotated[str, StringConstraints(max_length=MAX_NAME_LENGTH), BeforeValidator(_whole_number_as_text)]
"""Ids are text: `0012`, `1E5` and `NA` are all real lots."""

Time = Annotated[AwareDatetime, AfterValidator(_in_utc)]
Millimetres = Annotated[float, Field(ge=-MAX_REACH_MM, le=MAX_REACH_MM)]


class Point(Strict):
    """A place on the wafer, from its centre."""

    x_mm: Millimetres
    y_mm: Millimetres


class Die(Strict):
    """A die's indices, and the pitch of the grid that they count on."""

    x: int = Field(ge=-100_000, le=100_000)
    y: int = Field(ge=-100_000, le=100_000)
    width_mm: float | None = Field(None, gt=0, le=MAX_REACH_MM)
    height_mm: float | None = Field(None, gt=0, le=MAX_REACH_MM)


class Context(Strict):
    """Which sample was measured, where and when. A result repeats it."""

    id: Name = Field(min_length=1)
    tool: Name | None = None
    lot: Name | None = None
    wafer: Name | None = None
    site: Point | None = None
    die: Die | None = None
    origin: Point | None = Field(None, description="Where the reading's own (0, 0) lies on the wafer")
    measured_at: Time | None = None


class Envelope(Context):
    sequence: int | None = Field(None, ge=0, lt=2**63, description="Counts the tool's measurements")
    part: int | None = Field(None, ge=0, lt=MAX_PARTS, description="From 0; absent if this is the whole")
    last: bool = False
    max_seconds: float | None = Field(None, gt=0, description="When long work gives what it has")
    piece: Blob | None = Field(None, description="A slice of one reading in MessagePack")
    more: bool = Field(False, description="The next part carries the next piece")
    fault: str | None = Field(
        None, max_length=MAX_FAULT_LENGTH, description="Why the tool has no reading to send"
    )

    @property
    def number(self) -> int:
        return self.part or 0


class Details(TypedDict, total=False):
    """The keys of an envelope that a client's caller may set."""

    id: str
    lot: str | None
    wafer: str | None
    site: Point | None
    die: Die | None
    origin: Point | None
    measured_at: datetime | None
    sequence: int | None
    max_seconds: float | None
