"""Two dies of one random layout, as an SEM or an optical review station would show them."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from fabinspect.arrays import Array, Map
from fabinspect.inspectors.frames.reading import Frame

MARGIN_PX = 24  # the most by which the two images are offset
ROUGHNESS_LENGTH_PX = (2, 6)
DISTORTION_LENGTH_PX = 60
LEAST_FEATURE_PX = 7  # the design rule: a sliver below it would print on one die and not the other


def random_pair(rng: Generator, side_px: int = 480, defects: int = 0) -> tuple[Frame, Array]:
    """A pair, and the x and y of each spot put on the inspected die."""
    side = side_px + 2 * MARGIN_PX
    layout = _layout(side, rng)
    roughness_px, distortion_px = rng.uniform(0.1, 0.5), rng.uniform(0, 0.5)
    length_px, focus_px = rng.uniform(*ROUGHNESS_LENGTH_PX), rng.uniform(0.6, 1.5)
    line, space = rng.permutation([rng.uniform(25, 70), rng.uniform(95, 170)])
    bloom, noise = rng.choice([0, 1, 1]) * rng.uniform(40, 110), rng.uniform(0.3, 1.3)
    places = rng.uniform(2 * MARGIN_PX, side_px - 2 * MARGIN_PX, (defects, 2))

    def picture(offset_px: Array, spots: Array) -> NDArray[np.uint8]:
        ys, xs = (
            axis
            + np.float32(MARGIN_PX + offset)
            + roughness_px * _smooth_noise(side_px, length_px, rng)
            + distortion_px * _smooth_noise(side_px, DISTORTION_LENGTH_PX, rng)
            for axis, offset in zip(np.indices((side_px, side_px), np.float32), offset_px, strict=True)
        )
        depth = cv2.remap(layout, xs, ys, cv2.INTER_LINEAR) + float(rng.normal(0, 0.1))
        light = space + (line - space) * (depth + 0.5).clip(0, 1) + bloom * np.exp(-((depth / 1.5) ** 2))
        for place in spots:
            radii = rng.integers(3, 9, 2).tolist()
            cv2.ellipse(light, place.round().astype(int).tolist(), radii, 0, 0, 360, (230,), -1)
        light = _blurred(light.astype(np.float32), focus_px * rng.uniform(0.9, 1.1)) * rng.uniform(0.9, 1.1)
        light += 2 * _smooth_noise(side_px, DISTORTION_LENGTH_PX, rng)
        light += noise * np.sqrt(abs(light)) * rng.standard_normal(light.shape, np.float32)
        return np.asarray(light.clip(0, 255).round(), np.uint8)

    image = picture(np.zeros(2), places)
    return Frame(image=image, reference=picture(rng.uniform(-1, 1, 2) * MARGIN_PX, places[:0])), places


def _layout(side: int, rng: Generator) -> Map:
    """Bent wires with round ends, as the signed distance to their edges in pixels."""
    drawn = np.zeros((side, side), np.uint8)
    for _ in range(rng.integers(8, 30) * side**2 // 500**2 + 4):
        (x, y), (dx, dy) = rng.integers(0, side, 2), rng.integers(-250, 250, 2)
        path = np.array([[x, y], [x + dx, y], [x + dx, y + dy]], np.int32)
        width_px = int(rng.integers(8, 30))
        for colour, thickness in ((0, width_px + 16), (1, width_px)):
            cv2.polylines(drawn, [path], False, (colour,), thickness)
    rule = np.ones((LEAST_FEATURE_PX,) * 2, np.uint8)
    legal = cv2.morphologyEx(cv2.morphologyEx(drawn, cv2.MORPH_OPEN, rule), cv2.MORPH_CLOSE, rule)
    inside, outside = (cv2.distanceTransform(each, cv2.DIST_L2, 3) for each in (legal, 1 - legal))
    return _blurred(inside - outside, 1)


def _smooth_noise(side: int, length_px: float, rng: Generator) -> Map:
    knots = int(side / length_px / 2) + 2
    coarse = rng.standard_normal((knots, knots), np.float32)
    return np.asarray(cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC), np.float32)


def _blurred(image: Map, sigma_px: float) -> Map:
    return np.asarray(cv2.GaussianBlur(image, (0, 0), sigma_px), np.float32)
