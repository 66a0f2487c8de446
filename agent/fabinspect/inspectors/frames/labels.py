"""The labels of a scan or a die: its defects."""

from operator import itemgetter

from fabinspect.bundle import Bundle
from fabinspect.inspectors.frames.settings import DieToDie, MatchedScan, PaperScan, Settings
from fabinspect.quality.labels import Form, Marking

PAIR_REACH_PX = 25  # labels are often the centres of boxes, which need not lie on the defect
SCAN_REACH_PERIODS = 0.7  # of the finest period that the lens passes: 10 px for the paper's optics
SMALL_ERROR = 0.3  # one measurement in ten with one wrong defect


def form(bundle: Bundle) -> Form:
    reach = reach_px(bundle.settings(Settings).detector)
    marking = Marking(
        "defects", ("x_px", "y_px"), lambda _: reach, sizes=["width_nm"], is_sure=itemgetter("certain")
    )
    return Form(SMALL_ERROR, marking=marking)


def reach_px(detector: MatchedScan | PaperScan | DieToDie) -> float:
    """How far from its label a finding may lie."""
    if isinstance(detector, DieToDie):
        return PAIR_REACH_PX
    return SCAN_REACH_PERIODS / detector.tool.optics.cutoff_per_px
