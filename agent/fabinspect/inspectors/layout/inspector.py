"""The inspection of a whole layout: survey it, scan it, and judge what was found."""

from collections.abc import Generator
from contextlib import closing

import numpy as np

from fabinspect.bundle import Bundle
from fabinspect.inspection import Inspection, Outcome, Signal, Step
from fabinspect.inspectors.layout.geometry.layer import Layer
from fabinspect.inspectors.layout.networks.virtual_sem import predict
from fabinspect.inspectors.layout.reading import Submission
from fabinspect.inspectors.layout.scan.survey import Survey
from fabinspect.inspectors.layout.scan.whole_layout import Scan
from fabinspect.inspectors.layout.settings import Settings
from fabinspect.inspectors.layout.verdict import outcome_of

SURVEY_SHARE = 0.15  # of the progress


class LayoutInspector:
    def __init__(self, bundle: Bundle) -> None:
        self.settings = bundle.settings(Settings)
        self.risk_network, self.image_network = bundle.network(), bundle.network("image")

    def inspect(self) -> Inspection[Submission]:
        submission = yield Step()
        if not isinstance(submission, Submission):
            return Outcome.incomplete("no layout arrived", "stalled")
        region = submission.window
        survey = Survey(Layer(submission.layout, submission.cell, submission.layer), region, self.settings)
        scan = Scan(survey, self.risk_network, self.settings)
        with closing(_steps(survey, scan)) as steps:
            for step in steps:
                if (yield step) is Signal.STOP:
                    break
        return outcome_of(survey, scan, self.image_network, self.settings)


def _steps(survey: Survey, scan: Scan) -> Generator[Step, None, None]:
    """The survey goes first, but lets a batch of tiles by at each pause, so that a short run has some."""

    def step(surveyed: float) -> Step:
        return Step(
            busy=True,
            progress=SURVEY_SHARE * surveyed + (1 - SURVEY_SHARE) * scan.fraction,
            findings={"scanned_fraction": scan.fraction, "peak_probability": round(scan.peak, 3)},
            failure="the layout has hotspots" if scan.has_hotspots else None,
            cause="hotspot",
        )

    with closing(scan.run()) as batches:
        for surveyed in survey.run():
            next(batches, None)
            yield step(surveyed)
        if survey.drawn_area_um2 < 1e-6:
            raise survey.nothing_drawn()
        for _ in batches:
            yield step(1)


def load(bundle: Bundle) -> LayoutInspector:
    """One small image is drawn, since the paper's method must compile the twin for it."""
    inspector = LayoutInspector(bundle)
    predict(inspector.image_network, inspector.settings, np.zeros((64, 64), np.float32), 0)
    return inspector
