"""E-beam writing of the mould: proximity spreads the dose, and the resist clears above a threshold."""

from typing import Any

import cv2
import numpy as np

from fabinspect.arrays import Map
from fabinspect.inspectors.layout.maps import CELL_NM, as_map, blur, coarsen, refine
from fabinspect.inspectors.layout.twin.coating import thickness_deviation
from fabinspect.inspectors.layout.twin.process import Process

MID_RANGES = 3  # the Lorentzian is cut off this far out, where it has fallen to 1 %


def dose_margin(drawn: Map, pixel_nm: int, density: float, process: Process) -> Map:
    """The dose to spare at the wafer's centre, which is positive where the resist clears.

    Eq. 6 with a Gaussian core and a Lorentzian skirt. Backscatter sees only the long-range density.
    """
    exposure, factor = process.exposure, CELL_NM // pixel_nm
    forward = blur(drawn, exposure.forward_blur_nm / pixel_nm)
    skirt = _lorentzian(exposure.mid_range_nm / CELL_NM)
    mid = as_map(cv2.filter2D(coarsen(drawn, factor), -1, skirt, borderType=cv2.BORDER_REFLECT))
    background = (
        exposure.mid_share * mid + exposure.backscatter * density - float(dose_to_clear(0.0, process))
    )
    return as_map(
        cv2.scaleAdd(forward, 1 - exposure.mid_share, refine(as_map(background), factor), dst=forward)
    )


def dose_to_clear(radius_mm: Any, process: Process) -> Any:
    """Eq. 7."""
    deviation = thickness_deviation(radius_mm, process.coating)
    return process.exposure.threshold * (1 + process.exposure.thickness_coupling * deviation)


def _lorentzian(range_px: float) -> Map:
    reach = round(MID_RANGES * range_px)
    y, x = np.ogrid[-reach : reach + 1, -reach : reach + 1]
    kernel = (1 + (x**2 + y**2) / range_px**2) ** -2
    return as_map(kernel / kernel.sum())
