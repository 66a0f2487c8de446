"""The inspection of one image against its reference."""

from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np

from fabinspect.arrays import Array, Map
from fabinspect.bundle.network import Network
from fabinspect.errors import InputError
from fabinspect.inspection import Inspection, Outcome, Signal, Step, Verdict
from fabinspect.inspectors.frames.defects import MAX_CROPS, MAX_DEFECTS, Defect
from fabinspect.inspectors.frames.pairs import checks
from fabinspect.inspectors.frames.pairs.alignment import align
from fabinspect.inspectors.frames.pairs.difference import compare
from fabinspect.inspectors.frames.reading import Frame
from fabinspect.inspectors.frames.settings import DieToDie, Settings
from fabinspect.inspectors.frames.verdict import Haul, judge

GREY_FLOOR = 0.002
BINARISED_FLOOR = 0.04  # its noise is stray pixels at full contrast, too rare for a quantile to see
APART_PX = 7  # peaks closer than this, or this close to a stronger defect's outline, belong to it
OUTLINE = 0.35  # of a defect's peak score
REACH_PX = 160  # of an outline from its peak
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
        if np.allclose(image, reference, rtol=0, atol=1e-5):
            return replace(nothing, caveat="the image equals its reference: the same file was sent twice")
        alignment = align(image, reference)
        overlap = float(alignment.overlap.mean())
        misfit = checks.misfit(image, alignment, (raw, raw_reference))
        if misfit > 1:
            caveat = "alignment failed: the image and its reference do not show the same pattern"
            return replace(nothing, caveat=caveat, misfit=misfit)
        floor = detector.contrast_floor
        if floor is None:
            floor = BINARISED_FLOOR if checks.is_binarised(raw_reference) else GREY_FLOOR
        difference, score = compare(image, alignment.reference, alignment.overlap, self.bank, floor)
        defects = _defects(score, difference, self.settings.listed_score)
        views = [image, alignment.reference]
        defects[:MAX_CROPS] = [each.cropped(views, each.x_px, each.y_px) for each in defects[:MAX_CROPS]]
        caveat = checks.saturation(raw) or ""
        if overlap < detector.least_overlap:
            caveat = f"after alignment the reference covers only {overlap:.0%} of the image"
        findings = {
            "inspected_fraction": round(overlap, 4),
            "offset_px": [round(each, 2) for each in alignment.offset_px],
        }
        return Haul(
            defects, overlap * image.size, detector.pixel_nm, nothing.evidence, findings, caveat, misfit
        )


def _standardised(image: Array) -> Map:
    centred = image - image.mean(dtype=float)
    centred /= abs(centred).max()
    return np.asarray(centred / centred.std(), np.float32)


def _picture(image: Map) -> dict[str, Any]:
    shrink = min(1, np.sqrt(PICTURE_PIXELS / image.size))
    small = cv2.resize(image, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    return {"image": small.astype(np.float16), "size_px": list(image.shape[::-1]), "crop_step_px": 1}


def _defects(score: Map, difference: Map, least_score: float) -> list[Defect]:
    """Strongest first. Each is the region around its peak, placed at the centre of its difference."""
    near = np.ones((2 * APART_PX + 1,) * 2, np.uint8)
    peaks = np.argwhere((score >= least_score) & (score == cv2.dilate(score, near)))
    taken = np.zeros(score.shape, bool)
    defects = []
    for y, x in peaks[np.argsort(-score[tuple(peaks.T)], kind="stable")[:MAX_DEFECTS]]:
        if taken[y, x]:
            continue
        top, left = max(y - REACH_PX, 0), max(x - REACH_PX, 0)
        box = np.s_[top : y + REACH_PX, left : x + REACH_PX]
        filled = (score[box] >= max(OUTLINE * score[y, x], min(score[y, x], 3))).astype(np.uint8)
        cv2.floodFill(filled, None, (int(x - left), int(y - top)), (2,), flags=8)
        region = filled == 2
        taken[box] |= cv2.dilate(region.view(np.uint8), near) > 0
        ys, xs = np.nonzero(region)
        signed = difference[box][ys, xs]
        centre_x, centre_y = np.average([xs + left, ys + top], axis=1, weights=signed**2 + 1e-12)
        kind = "bright" if signed.sum() > 0 else "dark"
        defects.append(Defect(centre_x, centre_y, f"{kind}_spot", float(score[y, x]), {"area_px": len(xs)}))
    return defects
