"""Whether two aligned images show one pattern, equally sharp."""

from typing import NamedTuple

import numpy as np

from fabinspect.arrays import Array, Map
from fabinspect.inspectors.frames.pairs.alignment import Alignment, correlation
from fabinspect.inspectors.frames.pairs.filters import blur, sampled
from fabinspect.inspectors.frames.robust import TINY, spread

BLUR_PX = 2
FINE_NOISE_KEPT = 0.0264  # of white noise's variance by that blur, over what a blur of 1 px takes away
DEFECT_SHARE = 0.01  # of the pixels, left out of the match
HAS_PATTERN = 0.6  # of the blurred image's variance that is not noise
MAX_UNEXPLAINED = 0.07  # 1 - correlation; real pairs leave under 0.01
LIT_SIGMAS = 5


class Likeness(NamedTuple):
    misfit: float = 0  # above 1, the two do not show the same pattern in the same place
    sharpness: float = 1  # of the image's edges, over the reference's
    has_pattern: bool = False


def compare(image: Map, alignment: Alignment, raw: tuple[Array, Array]) -> Likeness:
    sample = sampled(alignment.overlap)
    pair = (image, alignment.reference)
    fine, coarse = (np.array([blur(each, px).take(sample) for each in pair]) for px in (1, BLUR_PX))
    apart = abs(coarse[0] - coarse[1])
    kept = apart <= np.quantile(apart, 1 - DEFECT_SHARE)
    noises = (
        np.array([spread(each.take(sample) - blurred) for each, blurred in zip(pair, fine, strict=True)]) ** 2
    )
    fine, coarse = fine[:, kept], coarse[:, kept]
    powers = coarse.var(axis=1) + TINY
    shares = 1 - FINE_NOISE_KEPT * noises / powers
    if shares.max() < HAS_PATTERN and all(_is_lit(each.take(sample)) for each in raw):
        return Likeness()  # bare wafer, which needs no alignment
    shares = np.maximum(shares, HAS_PATTERN)
    misfit = max(0, (1 - correlation(*coarse) / np.sqrt(shares.prod())) / MAX_UNEXPLAINED)
    # Each one's fine detail is weighed by the edges of both at a wider scale, where noise is slight.
    scales = np.sqrt(powers * shares)
    edges = coarse.sum(axis=0) - blur(image + alignment.reference, 2 * BLUR_PX).take(sample[kept])
    ours, theirs = np.maximum((fine - coarse) @ edges / scales, TINY)
    return Likeness(float(misfit), float(ours / theirs), has_pattern=True)


def _is_lit(counts: Array) -> bool:
    return bool(counts.mean(dtype=float) > LIT_SIGMAS * counts.std(dtype=float))
