"""The labels of a scan or a die: its defects."""

from operator import itemgetter

from fabinspect.bundle import Bundle
from fabinspect.quality.labels import Form, Marking

MATCH_PX = 8
SMALL_ERROR = 0.3  # one measurement in ten with one wrong defect


def form(bundle: Bundle) -> Form:
    marking = Marking("defects", ("x_px", "y_px"), MATCH_PX, sizes=["width_nm"], is_sure=itemgetter("certain"))
    return Form(SMALL_ERROR, marking=marking)
