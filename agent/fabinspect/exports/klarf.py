"""One lot's defects as KLARF 1.2. Lengths are in micrometres.

A defect lies at XINDEX * DiePitch + XREL - SampleCenterLocation from the wafer's centre. The
conventions are read off public files and readers: the official specification was not at hand.
"""

import math
import string
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple
from urllib.parse import quote

from fabinspect.protocol.replies import Result
from fabinspect.quality.tallies import CM2_PER_UM2, MEASURED, inspected_cm2
from fabinspect.quality.wafers import UM_PER_MM, Place, WaferLayout, flaws, offset_um

COLUMNS = "DEFECTID XREL YREL XINDEX YINDEX XSIZE YSIZE DEFECTAREA DSIZE CLASSNUMBER TEST IMAGECOUNT"
# Numbers that mean the same in every file. A class of another name gets the next free one.
CLASSES = (
    "unclassified",
    "parallel_bridge",
    "perpendicular_bridge",
    "particle",
    "seam",
    "bridge",
    "pinch",
    "void",
    "bright_spot",
    "dark_spot",
)
# The format has no escapes, so what would end a string or a record is percent-encoded.
PLAIN = "".join(set(string.punctuation) - set('";%\\')) + " "
SLOTS = range(1, 27)
NOTHING_TO_LIST = "no results that match have a list of defects or hotspots: export them as CSV"

Index = tuple[int, int]


def is_exportable(result: Result) -> bool:
    """A failed reading that found nothing does not say that the wafer is clean."""
    found = flaws(result)
    return found is not None and (bool(found) or result.verdict in MEASURED)


class Grid(NamedTuple):
    layout: WaferLayout
    pitch_mm: Place | None
    centre_mm: Place

    @classmethod
    def of(cls, results: Sequence[Result], layout: WaferLayout) -> "Grid":
        if pitch_mm := next(filter(None, map(layout.pitch_mm, results)), None):
            return cls(layout, pitch_mm, layout.centre_mm)
        # One die then covers the wafer. With no place on it at all, a scan keeps its own coordinates.
        radius_mm = layout.diameter_mm / 2 if any(map(layout.origin_mm, results)) else 0
        return cls(layout, None, (radius_mm, radius_mm))

    def locator(self, result: Result) -> Callable[[float, float], tuple[Index, Place]]:
        """From a point in a reading to its die, and the point from that die's corner."""
        origin = self.layout.origin_mm(result)
        if origin is None:
            return lambda x, y: ((0, 0), (x, y))
        left, bottom = (UM_PER_MM * (origin[axis] + self.centre_mm[axis]) for axis in (0, 1))
        if self.pitch_mm is None:
            return lambda x, y: ((0, 0), (left + x, bottom + y))
        width, height = (UM_PER_MM * side for side in self.pitch_mm)
        die = result.die if self.layout.pitch_mm(result) == self.pitch_mm else None

        def locate(x: float, y: float) -> tuple[Index, Place]:
            x, y = left + x, bottom + y
            column, row = (die.x, die.y) if die else (math.floor(x / width), math.floor(y / height))
            return (column, row), (x - column * width, y - row * height)

        return locate


def compose(results: Sequence[Result], layout: WaferLayout, now: datetime) -> str:
    """`results` are exportable, and of one tool and one lot."""
    grid, last = Grid.of(results, layout), results[-1]
    found = sorted({flaw["class"] for result in results for flaw in flaws(result) or ()} - set(CLASSES))
    classes = {name: number for number, name in enumerate([*CLASSES, *found])}
    wafers = defaultdict(list)
    for result in results:
        wafers[result.wafer or ""].append(result)
    records = [
        "FileVersion 1 2",
        f"FileTimestamp {_time(now)}",
        f'InspectionStationID "fabinspect" {_text(last.kind)} {_text(last.tool)}',
        "SampleType WAFER",
        f"ResultTimestamp {_time(last.measured_at)}",
        f"LotID {_text(last.lot)}",
        f"SampleSize 1 {layout.diameter_mm}",
        'DeviceID ""',
        f"SetupID {_text(last.model.name)} {_time(last.scored_at)}",
        f"StepID {_text(last.tool)}",
        "SampleOrientationMarkType NOTCH",
        "OrientationMarkLocation DOWN",
        f"DiePitch {_in_um(grid.pitch_mm or (layout.diameter_mm, layout.diameter_mm))}",
        "DieOrigin 0 0",
    ]
    for place, (wafer, readings) in enumerate(wafers.items(), 1):
        is_slot = wafer.isascii() and wafer.isdigit() and int(wafer) in SLOTS
        records += [f"WaferID {_text(wafer)}", f"Slot {int(wafer) if is_slot else place}"]
        records += _wafer(readings, grid, classes)
    return "".join(f"{record};\n" for record in [*records, "EndOfFile"])


def _wafer(results: Sequence[Result], grid: Grid, classes: dict[str, int]) -> Iterator[str]:
    rows: list[str] = []
    defective, visited = set(), set()
    for result in results:
        locate = grid.locator(result)
        visited.add(locate(0, 0)[0])
        for flaw in flaws(result) or ():
            (column, row), (x, y) = locate(*offset_um(flaw))
            size = flaw.get("width_nm", 0) / 1000
            defective.add((column, row))
            rows.append(
                f"{len(rows) + 1} {x:.4f} {y:.4f} {column} {row} "
                f"{size:.4f} {size:.4f} {size**2:.6f} {size:.4f} {classes[flaw['class']]} 1 0"
            )
    dies = sorted(defective | visited)
    areas_cm2 = [inspected_cm2(result.findings) for result in results]
    area_cm2 = sum(filter(None, areas_cm2)) if all(areas_cm2) else 0
    yield f"SampleCenterLocation {_in_um(grid.centre_mm)}"
    yield _listed(
        f"ClassLookup {len(classes)}", [f"{number} {_text(name)}" for name, number in classes.items()]
    )
    yield "InspectionTest 1"
    yield _listed(f"SampleTestPlan {len(dies)}", [f"{column} {row}" for column, row in dies])
    yield f"AreaPerTest {area_cm2 / CM2_PER_UM2:.10e}"
    yield f"DefectRecordSpec {len(COLUMNS.split())} {COLUMNS} "
    yield _listed("DefectList", rows)
    yield _listed("SummarySpec 5", ["TESTNO NDEFECT DEFDENSITY NDIE NDEFDIE"])
    density = len(rows) / area_cm2 if area_cm2 else 0
    yield _listed("SummaryList", [f"1 {len(rows)} {density:.10e} {len(dies)} {len(defective)}"])


def _listed(head: str, rows: list[str]) -> str:
    return "\n ".join([head, *rows])


def _text(text: str | None) -> str:
    return f'"{quote(text or "", PLAIN)}"'


def _time(time: datetime) -> str:
    return f"{time:%m-%d-%y %H:%M:%S}"


def _in_um(pair_mm: Place) -> str:
    return " ".join(f"{UM_PER_MM * length:.10e}" for length in pair_mm)
