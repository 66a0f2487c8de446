"""A layout submission."""

import math

from pydantic import Field

from fabinspect.errors import InputError
from fabinspect.inspection import Reading
from fabinspect.inspectors.layout.geometry.box import Box
from fabinspect.protocol.arrays import Blob

MAX_FILE_BYTES = 250_000_000
SIGNATURES = {b"\x00\x06\x00\x02": ".gds", b"%SEMI-OASIS\r\n": ".oas"}


class Submission(Reading):
    layout: Blob = Field(max_length=MAX_FILE_BYTES, repr=False)  # a GDSII or OASIS file
    cell: str | None = None
    layer: str | None = None  # "19/0"
    region: str | None = None  # "X0,Y0,X1,Y1" in um

    @property
    def window(self) -> Box | None:
        if self.region is None:
            return None
        try:
            box = Box(*(float(um) * 1000 for um in self.region.split(",")))
        except (TypeError, ValueError):
            box = Box(0, 0, 0, 0)
        if not 0 < box.area < math.inf:
            raise InputError(
                f"region: give X0,Y0,X1,Y1 in um, with X0 < X1 and Y0 < Y1, not {self.region!r:.60}"
            )
        return box


def suffix_of(content: bytes) -> str:
    """The format, by the file's first bytes."""
    for signature, suffix in SIGNATURES.items():
        if content.startswith(signature):
            return suffix
    if content.startswith(b"\x1f\x8b"):
        raise InputError("the file is compressed with gzip: unpack it first")
    found = f"it starts with {content[:16]!r}" if content else "it is empty"
    raise InputError(f"the file is neither GDSII nor OASIS: {found}")


READING = Submission
