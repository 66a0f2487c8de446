"""The inspection of a whole layout: survey it, scan it, and judge what was found."""

from collections.abc import Generator
from contextlib import closing
from itertools import chain, islice, zip_longest
from typing import Any

import numpy as np

from fabinspect.bundle import Bundle
from fabinspect.inspection import Inspection, Measure, Outcome, Signal, Step, Verdict
from fabinspect.inspectors.layout import familiarity, hotspots
from fabinspect.inspectors.layout.closeup import closeup, predict
from fabinspect.inspectors.layout.geometry import Layer
from fabinspect.inspectors.layout.reading import Box, Submission
from fabinspect.inspectors.layout.scan import Scan
from fabinspect.inspectors.layout.scoring import Scorer
from fabinspect.inspectors.layout.settings import CLASSES, Settings
from fabinspect.inspectors.layout.survey import Survey, area_nm2

SURVEY_SHARE = 0.15  # of the progress
GALLERY = 6
MAX_UNFAMILIAR_LISTED = 1000


class LayoutInspector:
    def __init__(self, bundle: Bundle) -> None:
        self.settings = bundle.settings(Settings)
        self.scorer = Scorer(bundle.network(), bundle.files["model.onnx"], self.settings)
        self.image_network = bundle.network("image")

    def inspect(self) -> Inspection[Submission]:
        submission = yield Step()
        if not isinstance(submission, Submission):
            return Outcome.incomplete("no layout arrived", "stalled")
        region = submission.window
        layer = Layer(submission.layout, submission.cell, submission.layer)
        survey = Survey(layer, region, self.settings.process, self.settings.tone)
        scan = Scan(survey, self.scorer)
        with closing(_steps(survey, scan)) as steps:
            for step in steps:
                if (yield step) is Signal.STOP:
                    break
        return self._outcome(survey, scan)

    def _outcome(self, survey: Survey, scan: Scan) -> Outcome:
        listed, counts = hotspots.merged(scan.fragments, survey.grid)
        findings = {
            "top_cell": survey.layer.cell,
            "layer": survey.layer.name,
            "area_um2": float(f"{survey.drawn_area_um2:.6g}"),
            "area_is_estimate": not survey.is_whole,
            "scanned_fraction": scan.fraction,
            "tiles": scan.tiles,
            "distinct_tiles": scan.distinct_tiles,
            "peak_probability": round(scan.peak, 3),
            "counts": counts,
            "hotspots": listed,
            "unfamiliar_um": [box.um for box in scan.unfamiliar[:MAX_UNFAMILIAR_LISTED]],
        }
        limit = self.settings.hotspot_probability
        places = _gallery(listed) or [{"x_um": scan.peak_nm[0] / 1000, "y_um": scan.peak_nm[1] / 1000}]
        verdict, cause, reason = _judged(scan, listed, counts)
        return Outcome(
            verdict,
            reason,
            cause,
            findings,
            measures={
                "hotspots": Measure(sum(counts.values()), high=0, is_count=True),
                "peak_probability": Measure(round(scan.peak, 3), high=limit),
            },
            misfit=scan.strangeness,
            doubt=min(scan.peak / limit, (1 - scan.peak) / (1 - limit)),
            evidence={
                "overview": scan.overview.maps,
                "overview_pixel_um": scan.overview.pixel_nm / 1000,
                "window_um": survey.window.um,
                "coverage": self.settings.coverage,
                "closeups": [
                    closeup(self.image_network, self.settings, survey, p) for p in places if scan.tiles
                ],
            },
        )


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


def _judged(
    scan: Scan, listed: list[dict[str, Any]], counts: dict[str, int]
) -> tuple[Verdict, str | None, str | None]:
    """The verdict, its cause, and a reason that leaves out none of the problems."""
    problems = []
    if listed:
        tally = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
        worst = "the likeliest is a {class} at ({x_um}, {y_um}) um, with probability {probability}"
        problems.append((Verdict.FAIL, "hotspot", f"hotspots: {tally}; {worst.format_map(listed[0])}"))
    if not scan.is_whole:
        problems.append(
            (Verdict.INCOMPLETE, "unfinished", f"the scan stopped at {scan.fraction:.1%} of the area")
        )
    if scan.unfamiliar:
        x, y = scan.unfamiliar[0].um[:2]
        reason = (
            "the drawing is finer or denser than any that the model was trained on, "
            f"first near ({x}, {y}) um, and is not judged there"
        )
        problems.append((Verdict.REVIEW, "unfamiliar", reason))
    if not problems:
        return Verdict.PASS, None, None
    return *problems[0][:2], "; ".join(problem[2] for problem in problems)


def _gallery(listed: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The likeliest of each class in turn."""
    by_class = [[hotspot for hotspot in listed if hotspot["class"] == name] for name in CLASSES]
    return list(islice(filter(None, chain.from_iterable(zip_longest(*by_class))), GALLERY))


def load(bundle: Bundle) -> LayoutInspector:
    """Each kernel is run once, to compile it."""
    no_edges = np.zeros((0, 4))
    area_nm2(no_edges, Box(0, 0, 1, 1))
    familiarity.intricacy(no_edges, (0, 0), (familiarity.GRID_NM, familiarity.GRID_NM))
    inspector = LayoutInspector(bundle)
    predict(inspector.image_network, inspector.settings, np.zeros((64, 64), np.float32), 0)
    return inspector
