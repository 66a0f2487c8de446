"""Loading a frames bundle as the inspector of its method."""

from fabinspect.bundle import Bundle
from fabinspect.inspection import Inspector
from fabinspect.inspectors.frames.pairs.search import PairInspector
from fabinspect.inspectors.frames.paper.search import PaperInspector
from fabinspect.inspectors.frames.scan.condition import Gauge
from fabinspect.inspectors.frames.scan.search import ScanInspector
from fabinspect.inspectors.frames.settings import DieToDie, MatchedScan, Settings


def load(bundle: Bundle) -> Inspector:
    settings = bundle.settings(Settings)
    detector, network = settings.detector, bundle.network()
    if isinstance(detector, MatchedScan):
        gauge = Gauge(detector.tool, network, bundle.arrays["templates"])
        return ScanInspector(settings, detector, gauge, bundle.network("namer"))
    if isinstance(detector, DieToDie):
        return PairInspector(settings, detector, network)
    return PaperInspector(settings, detector, network, bundle.arrays)
