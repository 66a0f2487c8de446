"""Lines and spaces with planted gaps and necks, whose places are known."""

from typing import NamedTuple

import numpy as np

from fabinspect.inspectors.layout.geometry.strokes import Stroke, box, placed

SITE_NM = 400  # no two faults share a square of this size


class Fault(NamedTuple):
    x_nm: float
    y_nm: float
    class_name: str  # of the hotspot that it should become


def grating(
    rng: np.random.Generator,
    faults: int = 0,
    *,
    width_nm: float = 60,
    space_nm: float = 60,
    size_nm: float = 4800,
    fault_nm: float = 4,
    degrees: float = 0,
) -> tuple[list[Stroke], list[Fault]]:
    pitch = width_nm + space_nm
    strokes = [
        box(size_nm / 2, (line + 0.5) * pitch, size_nm, width_nm) for line in range(int(size_nm / pitch))
    ]
    lines_a_site = int(np.ceil(SITE_NM / pitch))
    columns, rows = int(size_nm / SITE_NM) - 1, (len(strokes) - 1) // lines_a_site
    planted = []
    for site in rng.choice(rows * columns, faults, replace=False):
        x = (site % columns + 1) * SITE_NM + rng.integers(-60, 60)
        y = (site // columns * lines_a_site + 0.5) * pitch
        length = int(rng.integers(24, 120))
        match rng.integers(3):
            case 0:  # a neck
                strokes += [box(x, y, length, width_nm + 2, erases=True), box(x, y, length + 2, fault_nm)]
                planted.append(Fault(x, y, "pinch"))
            case 1:  # two line ends
                strokes.append(box(x, y, fault_nm, width_nm + 2, erases=True))
                planted.append(Fault(x, y, "bridge"))
            case _:  # a spur towards the next line
                strokes.append(box(x, y + (space_nm - fault_nm) / 2, length, pitch - fault_nm))
                planted.append(Fault(x, y + pitch - (width_nm + fault_nm) / 2, "bridge"))
    centres = placed([Stroke(np.array([fault[:2] for fault in planted]).reshape(-1, 2))], degrees)[0].polygon
    return placed(strokes, degrees), [
        Fault(x, y, f.class_name) for (x, y), f in zip(centres.tolist(), planted, strict=True)
    ]
