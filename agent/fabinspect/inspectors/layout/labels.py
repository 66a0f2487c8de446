"""A layout's labels: the hotspots seen on the wafer."""

import math

from fabinspect.bundle import Bundle
from fabinspect.inspectors.layout.settings import CLASSES
from fabinspect.quality.labels import Findings, Form, Marking

MATCH_NM = 40  # a hotspot this near to a mark is that mark
SMALL_ERROR = 1


def form(bundle: Bundle) -> Form:
    return Form(SMALL_ERROR, marking=MARKING)


def _reach_um(hotspot: Findings) -> float:
    """The circle that holds the hotspot's box, and so every mark that matches it."""
    left, bottom, right, top = hotspot["box_um"]
    x_um, y_um = hotspot["x_um"], hotspot["y_um"]
    return math.hypot(max(x_um - left, right - x_um), max(y_um - bottom, top - y_um)) + MATCH_NM / 1000


MARKING = Marking("hotspots", ("x_um", "y_um"), _reach_um, CLASSES)
