"""The labels of a scan or a die: its defects."""

from operator import itemgetter

from fabinspect.bundle import Bundle
from fabinspect.inspectors.frames.defects import SCAN_CLASSES
from fabinspect.inspectors.frames.settings import Settings, Tool
from fabinspect.quality.labels import Form, Marking

PAIR_REACH_PX = 25  # labels are often the centres of boxes, which need not lie on the defect
SCAN_REACH_PERIODS = 0.7  # of the finest period that the lens passes: 10 px for the paper's optics
SMALL_ERROR = 0.3  # one measurement in ten with one wrong defect


def form(bundle: Bundle) -> Form:
    return Form(SMALL_ERROR, marking=marking(bundle.settings(Settings).tool))


def marking(tool: Tool | None) -> Marking:
    """For scans by `tool`; with none for dies, whose defects the user may class at will."""
    return Marking(
        "defects",
        ("x_px", "y_px"),
        lambda _: reach_px(tool),
        classes=SCAN_CLASSES if tool else (),
        sizes=["width_nm"],
        is_sure=itemgetter("certain"),
        class_is_optional=True,
    )


def reach_px(tool: Tool | None) -> float:
    """How far from its label a finding may lie."""
    return SCAN_REACH_PERIODS / tool.optics.cutoff_per_px if tool else PAIR_REACH_PX
