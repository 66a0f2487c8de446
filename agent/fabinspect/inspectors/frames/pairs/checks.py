"""What one can tell of two images before aligning them."""

import cv2
import numpy as np

from fabinspect.arrays import Array, Map
from fabinspect.errors import InputError
from fabinspect.inspectors.frames.pairs.filters import sampled
from fabinspect.inspectors.frames.reading import Frame

MIN_SIDE_PX = 32
MAX_PIXELS = 2**25
FULL_SCALES = (2**8 - 1, 2**10 - 1, 2**12 - 1, 2**14 - 1, 2**15 + 2**12 - 1, 2**16 - 1)
MAX_SATURATED = 0.1
JPEG_BLOCK, JPEG_BLOCKS = 8, 48  # its side, and how many are tried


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
    in_range, image = image.min() >= 0 and 230 < image.max() <= 255, image[::3]
    return bool(in_range and np.mean(image < 25) > 0 and np.mean((image < 25) | (image > 230)) > 0.95)


def saturation(image: Array) -> str | None:
    share = np.count_nonzero(image == image.max()) / image.size
    if float(image.max()) in FULL_SCALES and share > MAX_SATURATED and not is_binarised(image):
        return f"{share:.0%} of the image is saturated, and a defect there would not show"
    return None


def are_equal(image: Map, reference: Map) -> bool:
    """But for their gain and the rounding to 8 bits."""
    darkest, brightest, *_ = cv2.minMaxLoc(reference)
    return bool(cv2.norm(image, reference, cv2.NORM_INF) <= (brightest - darkest) / 255)


def is_resaved(image: Array, reference: Array) -> bool:
    """One is the other saved as JPEG, at some quality of the standard tables."""
    if any(each.min() < 0 or each.max() > 255 for each in (image, reference)):
        return False
    rows, columns = (side // JPEG_BLOCK for side in image.shape)
    row, column = np.divmod(sampled(np.full((rows, columns), True), JPEG_BLOCKS), columns)
    ours, theirs = (
        np.hstack([each[y : y + JPEG_BLOCK, x : x + JPEG_BLOCK] for y, x in JPEG_BLOCK * np.c_[row, column]])
        for each in (image, reference)
    )
    ours, theirs = ours.astype(np.uint8), theirs.astype(np.uint8)
    apart = cv2.norm(ours, theirs, cv2.NORM_L1)
    return any(
        cv2.norm(_through_jpeg(source, quality), copy, cv2.NORM_L1) < apart / 4
        for quality in range(1, 101)
        for source, copy in ((theirs, ours), (ours, theirs))
    )


def _through_jpeg(image: Array, quality: int) -> Array:
    _, file = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(file, cv2.IMREAD_GRAYSCALE))
