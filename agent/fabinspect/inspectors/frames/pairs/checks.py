"""Whether two images can be compared at all."""

import numpy as np

from fabinspect.arrays import Array, Map
from fabinspect.errors import InputError
from fabinspect.inspectors.frames.pairs.alignment import Alignment, correlation
from fabinspect.inspectors.frames.pairs.difference import blur, sampled
from fabinspect.inspectors.frames.reading import Frame
from fabinspect.inspectors.frames.robust import TINY, spread

MIN_SIDE_PX = 32
MAX_PIXELS = 2**25
BLUR_PX = 2
FINE_NOISE_KEPT = 0.0264  # of white noise's variance by that blur, over what a blur of 1 px takes away
DEFECT_SHARE = 0.01  # of the pixels, left out of the match
HAS_PATTERN = 0.6  # of the blurred image's variance that is not noise
MAX_UNEXPLAINED = 0.07  # 1 - correlation; real pairs leave under 0.01
LIT_SIGMAS = 5
FULL_SCALES = (2**8 - 1, 2**10 - 1, 2**12 - 1, 2**14 - 1, 2**15 + 2**12 - 1, 2**16 - 1)
MAX_SATURATED = 0.1


def images_of(frame: Frame) -> tuple[Array, Array]:
    if frame.reference is None:
        raise InputError("reference: a die-to-die model needs the reference image with the image")
    size, reference_size = ("{1} x {0}".format(*each.shape) for each in (frame.image, frame.reference))
    if size != reference_size:
        raise InputError(f"the image's size is {size} pixels and the reference's is {reference_size}")
    if min(frame.image.shape) < MIN_SIDE_PX or frame.image.size > MAX_PIXELS:
        raise InputError(
            f"the image is {size} pixels; die-to-die takes from {MIN_SIDE_PX} a side to {MAX_PIXELS:,} in all"
        )
    for name, image in (("image", frame.image), ("reference", frame.reference)):
        if image.min() == image.max():
            raise InputError(f"the {name} is black, saturated or blank: every pixel reads {image.max():g}")
    return frame.image, frame.reference


def is_binarised(image: Array) -> bool:
    """Black and white in 8 bits, allowing for JPEG's ripples."""
    in_range = image.min() >= 0 and 230 < image.max() <= 255
    return bool(in_range and np.mean(image < 25) > 0 and np.mean((image < 25) | (image > 230)) > 0.95)


def saturation(image: Array) -> str | None:
    share = np.mean(image == image.max())
    if float(image.max()) in FULL_SCALES and share > MAX_SATURATED and not is_binarised(image):
        return f"{share:.0%} of the image is saturated, and a defect there would not show"
    return None


def misfit(image: Map, alignment: Alignment, raw: tuple[Array, Array]) -> float:
    """Above 1, the two do not show the same pattern in the same place."""
    sample = sampled(alignment.overlap)
    pair = (image, alignment.reference)
    ours, theirs = (blur(each, BLUR_PX).ravel()[sample] for each in pair)
    apart = abs(ours - theirs)
    kept = apart <= np.quantile(apart, 1 - DEFECT_SHARE)
    noises = [spread((each - blur(each, 1)).ravel()[sample]) for each in pair]
    shares = [
        1 - FINE_NOISE_KEPT * noise**2 / (each[kept].var() + TINY)
        for noise, each in zip(noises, (ours, theirs), strict=True)
    ]
    is_lit = all(each.mean(dtype=float) > LIT_SIGMAS * each.std(dtype=float) for each in raw)
    if max(shares) < HAS_PATTERN and is_lit:
        return 0  # bare wafer, which needs no alignment
    noiseless = np.sqrt(np.prod(np.maximum(shares, HAS_PATTERN)))
    return max(0, float(1 - correlation(ours[kept], theirs[kept]) / noiseless) / MAX_UNEXPLAINED)
