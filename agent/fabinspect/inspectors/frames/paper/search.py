"""The paper's search of a scan: all at once, when the last frame has come."""

from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from fabinspect.arrays import Array, Map
from fabinspect.bundle.network import Network
from fabinspect.errors import InputError
from fabinspect.inspection import Inspection, Step
from fabinspect.inspectors.frames.defects import MAX_DEFECTS, Defect
from fabinspect.inspectors.frames.paper.distance import (
    Eigenspace,
    denoised,
    distances,
    stitched_difference,
    stride_px,
)
from fabinspect.inspectors.frames.reading import Frame
from fabinspect.inspectors.frames.robust import spread
from fabinspect.inspectors.frames.scan.dialogue import converse
from fabinspect.inspectors.frames.scan.intake import Intake
from fabinspect.inspectors.frames.scan.overview import Overview
from fabinspect.inspectors.frames.scan.window import FRAMES, Window
from fabinspect.inspectors.frames.settings import PaperScan, Settings, Tool
from fabinspect.inspectors.frames.verdict import Haul

SITE_PERIODS = 0.42  # flags this close are one site: 6 px for the paper's optics


@dataclass(frozen=True)
class PaperInspector:
    settings: Settings
    detector: PaperScan
    project: Network
    arrays: Mapping[str, Array]

    def inspect(self) -> Inspection[Frame]:
        return converse(_WholeSearch(self), self.settings)

    def haul(self, image: Map) -> Haul:
        optics, libraries = self.detector.tool.optics, self.detector.libraries
        stride = stride_px(optics)
        spaces = [
            Eigenspace(*(self.arrays[f"{index}/{part}"] for part in Eigenspace._fields))
            for index in range(len(libraries))
        ]
        votes = [self._vote(distances(image, space, self.project)) for space in spaces]
        scores, ranks = (np.array(part) for part in zip(*votes, strict=True))
        best = scores.max(axis=0)
        # A tripole's side lobes lie a step to each side of it.
        around = np.ones((2 * self._site + 1, 2 * round(2.5 * self.detector.tool.scan.step_px / stride) + 1))
        tops = np.argwhere(best == cv2.dilate(best, around.astype(np.uint8)))
        tops = tops[best[tuple(tops.T)] >= self.settings.listed_score]
        defects = []
        for y, x in tops[np.argsort(-best[tuple(tops.T)])[:MAX_DEFECTS]]:
            library = libraries[ranks[:, y, x].argmax()]
            class_ = "perpendicular_bridge" if library.shape == "perpendicular" else "parallel_bridge"
            defect = Defect(x * stride, y * stride, class_, best[y, x], {"width_nm": library.width_nm})
            defects.append(defect.cropped([image], x, y))
        overview = Overview()
        overview.append(denoised(image, spaces[len(spaces) // 4]))
        return Haul(defects, image.size * stride**2, optics.pixel_nm, overview.evidence(stride))

    @property
    def _site(self) -> int:
        optics = self.detector.tool.optics
        return round(SITE_PERIODS / optics.cutoff_per_px / stride_px(optics))

    def _vote(self, distance: Map) -> tuple[Map, Map]:
        """Each block's score, and what ranks the libraries there to name its shape and size."""
        typical = np.median(distance, axis=0)  # under a limit exactly when most trials are
        if self.detector.margin is None:
            nearer = np.median(typical) - typical
            return nearer / np.float32(spread(nearer)), -typical
        flagged = distance <= self.detector.margin * distance.min(axis=(1, 2), keepdims=True)
        site = np.ones((2 * self._site + 1,) * 2, np.uint8)
        share = np.mean([cv2.dilate(each.view(np.uint8), site) for each in flagged], axis=0, dtype=np.float32)
        # The distance breaks ties, by less than one vote.
        score = share - typical / typical.max() / (2 * len(distance))
        return score, score


class Stitcher:
    """Holds a whole scan. The default method's window checks its frames and finds their positions."""

    def __init__(self, tool: Tool) -> None:
        self.window = Window(tool)
        self._optics = tool.optics
        self._intake = Intake(tool)
        self._frames: list[Map] = []

    def add(self, frame: Frame) -> None:
        if len(self._frames) == FRAMES:
            raise InputError(f"the paper's method holds the whole scan, and takes at most {FRAMES} frames")
        self.window.add(frame)
        self._frames.append(self._intake.take(frame, binning=1))

    def image(self) -> Map:
        binning = self._optics.binning
        positions_px = self.window.registered()[1][:, 1] * binning
        height, width = (side // binning * binning for side in self._frames[0].shape)
        frames = [self.window.heading.turned(frame[:height, :width]) for frame in self._frames]
        return stitched_difference(frames, positions_px, self._optics)


class _WholeSearch(Stitcher):
    def __init__(self, model: PaperInspector) -> None:
        super().__init__(model.detector.tool)
        self.step = Step()
        self._model = model

    def finish(self) -> Haul:
        return self._model.haul(self.image())
