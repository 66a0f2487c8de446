"""The inspection of one image against its reference."""

from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np

from fabinspect.arrays import Array, Map
from fabinspect.bundle.network import Network
from fabinspect.errors import InputError
from fabinspect.inspection import Inspection, Outcome, Signal, Step, Verdict
from fabinspect.inspectors.frames.defects import MAX_CROPS
from fabinspect.inspectors.frames.pairs import checks, likeness
from fabinspect.inspectors.frames.pairs.alignment import align
from fabinspect.inspectors.frames.pairs.scoring import score
from fabinspect.inspectors.frames.pairs.spots import find_spots
from fabinspect.inspectors.frames.reading import Frame
from fabinspect.inspectors.frames.robust import TINY
from fabinspect.inspectors.frames.settings import DieToDie, Settings
from fabinspect.inspectors.frames.verdict import Haul, judge

GREY_FLOOR = 0.002
BINARISED_FLOOR = 0.04  # its noise is stray pixels at full contrast, too rare for a quantile to see
LEAST_SHARPNESS = 0.6  # of either image over the other: a little over 2 px more blur on a sharp SEM image
IN_PLACE_PX = 0.05  # no stage puts two dies this close
PICTURE_PIXELS = 400_000


@dataclass(frozen=True)
class PairInspector:
    settings: Settings
    detector: DieToDie
    bank: Network

    def inspect(self) -> Inspection[Frame]:
        frame = yield Step()
        if isinstance(frame, Signal):
            return Outcome(Verdict.INCOMPLETE, "the tool sent no image", "stalled", {"defects": []})
        raw = checks.images_of(frame)
        if not isinstance((yield Step()), Signal):
            raise InputError("die-to-die takes one image a measurement, and a second one came")
        return judge(self._haul(*raw), self.settings)

    def _haul(self, raw: Array, raw_reference: Array) -> Haul:
        detector = self.detector
        image, reference = _standardised(raw), _standardised(raw_reference)
        nothing = Haul([], image.size, detector.pixel_nm, _picture(image), {"inspected_fraction": 0.0})
        if checks.are_equal(image, reference):
            return replace(nothing, caveat="the image equals its reference: the same file was sent twice")
        alignment = align(image, reference)
        misfit, sharpness, has_pattern = likeness.compare(image, alignment, (raw, raw_reference))
        if misfit > 1:
            caveat = "alignment failed: the image and its reference do not show the same pattern"
            return replace(nothing, caveat=caveat, misfit=misfit)
        if not LEAST_SHARPNESS < sharpness < 1 / LEAST_SHARPNESS:
            soft, sharp = ("image", "reference") if sharpness < 1 else ("reference", "image")
            caveat = f"the {soft} is out of focus or blurred: its edges are far softer than the {sharp}'s"
            return replace(nothing, caveat=caveat, misfit=misfit)

        floor = detector.contrast_floor
        if floor is None:
            floor = BINARISED_FLOOR if checks.is_binarised(raw_reference) else GREY_FLOOR
        scores = score(image, alignment.reference, alignment.overlap, self.bank, floor)
        defects = find_spots(scores, self.settings.listed_score)
        views = [image, alignment.reference]
        defects[:MAX_CROPS] = [each.cropped(views, each.x_px, each.y_px) for each in defects[:MAX_CROPS]]
        area_px = int(np.count_nonzero(alignment.overlap))
        sure = scores.faintest * self.settings.certain_score(area_px) if has_pattern else None
        findings = {
            "inspected_fraction": round(area_px / image.size, 4),
            "offset_px": [round(each, 2) for each in alignment.offset_px],
            "sharpness": round(sharpness, 2),
            "sensitivity": sure and round(sure, 3),
        }
        haul = replace(nothing, defects=defects, area_px=area_px, findings=findings, misfit=misfit)
        if np.hypot(*alignment.offset_px) < IN_PLACE_PX and checks.is_resaved(raw, raw_reference):
            caveat = "the image equals its reference, but that one of them was saved again as JPEG"
            return replace(haul, caveat=caveat, is_calibrated=False)
        return replace(haul, caveat=self._shortfall(area_px / image.size, sure) or checks.saturation(raw))

    def _shortfall(self, overlap: float, sure: float | None) -> str | None:
        must_see = self.detector.must_see
        if overlap < self.detector.least_overlap:
            return f"after alignment the reference covers only {overlap:.0%} of the image"
        if sure and must_see and sure > must_see:
            return (
                f"the pair is too dim or noisy: it is sure only of spots with {sure:.2g} times the "
                f"pattern's contrast, and must see {must_see:.2g}"
            )
        return None


def _standardised(image: Array) -> Map:
    largest = np.float64(max(float(image.max()), -float(image.min())))
    scaled = np.divide(image, largest, out=np.empty(image.shape, np.float32))
    mean, sigma = (each.item() for each in cv2.meanStdDev(scaled))
    scaled -= mean
    scaled /= sigma + TINY
    return scaled


def _picture(image: Map) -> dict[str, Any]:
    shrink = min(1, np.sqrt(PICTURE_PIXELS / image.size))
    small = cv2.resize(image, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    return {"image": small.astype(np.float16), "size_px": list(image.shape[::-1]), "crop_step_px": 1}
