"""The default search of a scan: look at the window every few frames, and settle what has left the view."""

from dataclasses import dataclass, replace

import numpy as np

from fabinspect.bundle.network import Network
from fabinspect.inspection import Inspection, Step
from fabinspect.inspectors.frames.defects import MAX_CROPS, Defect, strongest
from fabinspect.inspectors.frames.reading import Frame
from fabinspect.inspectors.frames.scan.chains import SAME_CELLS, join
from fabinspect.inspectors.frames.scan.condition import Condition, Gauge
from fabinspect.inspectors.frames.scan.dialogue import converse
from fabinspect.inspectors.frames.scan.matching import Match
from fabinspect.inspectors.frames.scan.naming import name
from fabinspect.inspectors.frames.scan.overview import Overview
from fabinspect.inspectors.frames.scan.window import Window
from fabinspect.inspectors.frames.settings import MatchedScan, Settings
from fabinspect.inspectors.frames.verdict import UNCALIBRATED, Haul

# An early alarm must still be certain when the scan ends, so it is held to a far larger area.
EARLY_AREA_PX = 1e9


@dataclass(frozen=True)
class ScanInspector:
    settings: Settings
    detector: MatchedScan
    gauge: Gauge
    namer: Network

    def inspect(self) -> Inspection[Frame]:
        return converse(_RollingSearch(self), self.settings)


class _RollingSearch:
    def __init__(self, model: ScanInspector) -> None:
        self.window = Window(model.detector.tool)
        self.step = Step()
        self._model = model
        self._optics = model.detector.tool.optics
        self._overview = Overview()
        self._settled: list[Defect] = []
        self._settled_cells = 0
        self._alarming: Defect | None = None
        # Of the worst look that settled anything:
        self._sigma_nm = 0.0  # of a parallel bridge's width
        self._worst: Condition | None = None

    def add(self, frame: Frame) -> None:
        self.window.add(frame)
        if self.window.is_due:
            self._look()
            self._settle(int(max(self.window.passed, 0)))
            self._report()
        self.step = replace(self.step, findings={**self.step.findings, "frames": self.window.count})

    def finish(self) -> Haul:
        if self.window.is_fresh:
            self._look()
        self._settle(self._match.mosaic.left + len(self._match.mosaic.views))
        worst = self._worst
        assert worst
        sure_nm = self._sigma_nm * self._model.settings.certain_score(self._area_px)
        return Haul(
            self._known(),
            self._area_px,
            self._optics.pixel_nm,
            self._overview.evidence(self._optics.binning),
            {
                "sensitivity_nm": round(sure_nm, 1),
                "signal_kept": round(worst.signal_kept, 3),
                "defocus_nm": worst.defocus_nm,
            },
            self._shortfall(worst, sure_nm),
            misfit=sure_nm / self._model.detector.must_see_nm,
            is_calibrated=self._keeps_signal(worst),
        )

    def _shortfall(self, condition: Condition, sure_nm: float) -> str | None:
        if not self._keeps_signal(condition):
            return f"the scan keeps only {condition.signal_kept:.0%} of a bridge's signal: {condition.fault}"
        if not self._is_in_focus(condition):
            return (
                f"the scan is out of focus, at about {condition.defocus_nm} nm where the recipe has "
                f"{self._optics.defocus_nm:g}"
            )
        if sure_nm > (must_see_nm := self._model.detector.must_see_nm):
            return (
                f"the scan is too noisy: it is sure only of bridges over {sure_nm:.0f} nm, "
                f"and must see {must_see_nm:.0f} nm"
            )
        return None

    def _keeps_signal(self, condition: Condition) -> bool:
        return condition.signal_kept >= self._model.detector.least_signal_kept

    def _is_in_focus(self, condition: Condition) -> bool:
        most_nm, defocus_nm = self._model.detector.max_focus_error_nm, condition.defocus_nm
        return most_nm is None or defocus_nm is None or abs(defocus_nm - self._optics.defocus_nm) <= most_nm

    @property
    def _area_px(self) -> int:
        mosaic = self._match.mosaic
        return (mosaic.left + len(mosaic.views)) * len(mosaic.wafer) * self._optics.binning**2

    def _look(self) -> None:
        model, binning = self._model, self._optics.binning
        self._match = match = Match(self.window.mosaic(), model.gauge)
        peaks = match.peaks(model.settings.listed_score)
        peaks = peaks[peaks.right + match.mosaic.left > self._settled_cells - SAME_CELLS / 2]
        self._open = [
            defect.cropped([match.wafer], *match.mosaic.to_cells(defect.x_px, defect.y_px, binning)[::-1])
            for defect in name(match, peaks, model.namer, model.detector.widths, binning)
        ]

    def _settle(self, cells: int) -> None:
        """Take the last look as final for the wafer left of `cells`."""
        if cells <= self._settled_cells:
            return
        match, edge_px = self._match, cells * self._optics.binning
        self._settled = strongest([*self._settled, *(each for each in self._open if each.x_px < edge_px)])
        self._open = [each for each in self._open if each.x_px >= edge_px]
        left = match.mosaic.left
        self._overview.append(match.wafer[:, self._settled_cells - left : cells - left])
        self._sigma_nm = max(self._sigma_nm, float(match.sigma_nm[:, 0].min()))
        self._worst = min(
            self._worst or match.condition,
            match.condition,
            key=lambda each: (self._keeps_signal(each), self._is_in_focus(each), each.signal_kept),
        )
        self._settled_cells = cells

    def _report(self) -> None:
        settings = self._model.settings
        threshold = settings.certain_score(max(EARLY_AREA_PX, 100 * self._area_px))
        if not self._keeps_signal(self._match.condition):
            threshold *= UNCALIBRATED
        certain = [defect for defect in self._known() if defect.score >= threshold][:MAX_CROPS]
        self._alarming = self._alarming or next(iter(certain), None)
        placed = self.window.heading.placed
        self.step = Step(
            findings={
                "defects": [placed(each).finding(threshold, self._optics.pixel_nm) for each in certain]
            },
            failure=f"a {placed(self._alarming)}" if self._alarming else None,
        )

    def _known(self) -> list[Defect]:
        """Every defect so far, once. The one that raised the alarm keeps at least the score that did."""
        binning = self._optics.binning
        defects = [*self._settled, *self._open]
        if alarming := self._alarming:
            distances = [np.hypot(each.x_px - alarming.x_px, each.y_px - alarming.y_px) for each in defects]
            if min(distances, default=np.inf) < SAME_CELLS * binning:
                later = defects.pop(int(np.argmin(distances)))
                alarming = replace(later, score=max(later.score, alarming.score))
            defects.append(alarming)
        return join(sorted(defects, key=lambda defect: -defect.score), binning)
