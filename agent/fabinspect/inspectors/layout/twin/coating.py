"""Spin coating: the thickness of the e-beam resist across the wafer."""

from typing import Any

import numpy as np

from fabinspect.inspectors.layout.twin.process import Coating


def thickness_deviation(radius_mm: Any, coating: Coating) -> Any:
    """Eqs. 4 and 5, over the nominal thickness: the paper's tile mean would remove the whole signal."""
    slowness = coating.nominal_speed_rpm / coating.speed_rpm
    core = slowness**0.5  # Meyerhofer's solution of Eq. 3
    a2, a4 = coating.bow
    r = radius_mm / coating.wafer_radius_mm
    bead_width_mm = coating.bead_width_mm * slowness ** (2 / 3)  # capillary against centrifugal pressure
    from_edge = (coating.wafer_radius_mm - radius_mm) / bead_width_mm
    bead = coating.bead_height * slowness * np.exp(-(from_edge**2) / 2)
    return core * (1 + a2 * r**2 + a4 * r**4) + bead - 1
