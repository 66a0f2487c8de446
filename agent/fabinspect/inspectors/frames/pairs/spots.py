"""From a map of scores to a list of defects."""

import cv2
import numpy as np

from fabinspect.inspectors.frames.defects import MAX_DEFECTS, Defect
from fabinspect.inspectors.frames.pairs.scoring import Scores

FRINGE_SIGMAS = 3  # a defect takes in all that is joined to it at this score
GAP_PX = 7  # across gaps up to this wide
CORE = 0.35  # of its peak score: the part that gives its place, sign and area


def find_spots(scores: Scores, least_score: float) -> list[Defect]:
    """Strongest first, each at the centre of its difference."""
    sigmas = scores.sigmas
    raised = (sigmas >= min(FRINGE_SIGMAS, least_score)).view(np.uint8)
    joined = cv2.dilate(raised, np.ones((GAP_PX, GAP_PX), np.uint8))
    count, regions = cv2.connectedComponents(joined)
    pixels = np.flatnonzero(raised)
    region, height = regions.take(pixels).astype(int), sigmas.take(pixels)
    peaks = np.zeros(count, np.float32)
    np.maximum.at(peaks, region, height)

    is_core = height >= CORE * peaks[region]
    pixels, region = pixels[is_core], region[is_core]
    signed = scores.difference.take(pixels)
    weights = signed.astype(float) ** 2 + 1e-12
    ys, xs = np.divmod(pixels, sigmas.shape[1])
    areas, signs, masses, x_sums, y_sums = (
        np.bincount(region, each, count) for each in (None, signed, weights, weights * xs, weights * ys)
    )
    return [
        Defect(
            x_sums[n] / masses[n],
            y_sums[n] / masses[n],
            "bright_spot" if signs[n] > 0 else "dark_spot",
            float(peaks[n]),
            {"area_px": areas[n]},
        )
        for n in np.argsort(-peaks, kind="stable")[:MAX_DEFECTS]
        if peaks[n] >= least_score
    ]
