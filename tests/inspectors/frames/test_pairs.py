import io
import json

import cv2
import numpy as np
import pytest
from PIL import Image

from fabinspect.inspectors.frames.files import read_pair
from fabinspect.inspectors.frames.reading import Frame
from fabinspect.inspectors.frames.simulator.dies import random_pair
from tests.inspectors.frames.scans import inspect, near, shipped


def compare(image, reference):
    return inspect([Frame(image=image, reference=reference)], "die-to-die")


def sem_case(data, number):
    folder = data / "frames/sem_pairs"
    return read_pair(
        folder / f"case{number}_inspected_image.tif", folder / f"case{number}_reference_image.tif"
    )


@pytest.fixture(scope="module")
def pair():
    return random_pair(np.random.default_rng(0), 256)[0]


def test_three_real_sem_defects_are_found_and_nothing_else(data):
    outcome = inspect([sem_case(data, 1)], "die-to-die")
    assert outcome.verdict == "fail"
    assert [len(near(outcome, *place, 3)) for place in [(149, 334), (82, 245), (97, 82)]] == [1, 1, 1]
    assert len(outcome.findings["defects"]) == 3
    assert outcome.findings["offset_px"] == pytest.approx([23.4, -4.3], abs=0.3)
    json.dumps(outcome.findings, allow_nan=False)


def test_a_clean_real_sem_pair_passes_either_way_round(data):
    case = sem_case(data, 3)
    outcome = compare(case.image, case.reference)
    assert (outcome.verdict, outcome.findings["defects"]) == ("pass", [])
    assert outcome.findings["offset_px"] == pytest.approx([-3.9, 20.6], abs=0.3)
    assert compare(case.reference, case.image).verdict == "pass"


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x.astype(np.uint16) * 12 + 32768,
        lambda x: 0.6 * x + 30,
        lambda x: cv2.GaussianBlur(x, (0, 0), 1),
        lambda x: cv2.warpAffine(
            x, cv2.getRotationMatrix2D((240, 240), 1, 1.005), x.shape, borderMode=cv2.BORDER_REFLECT
        ),
    ],
    ids=["depth", "gain", "focus", "rotation"],
)
def test_a_reference_that_was_imaged_differently_still_passes(data, change):
    case = sem_case(data, 3)
    assert compare(case.image[12:-12, 12:-12], change(case.reference)[12:-12, 12:-12]).verdict == "pass"


@pytest.mark.parametrize("contrast", [0, 300, 1500])
def test_forty_counts_on_two_thousand_are_found(contrast):
    rng = np.random.default_rng(0)
    ys, xs = np.indices((256, 256))
    lines = 2000 + contrast * cv2.GaussianBlur(1.0 * ((xs % 64 < 20) | (ys % 90 < 15)), (0, 0), 1.5)
    image, reference = (lines + rng.normal(0, 8, lines.shape) for _ in range(2))
    assert compare(image.astype(np.uint16), reference.astype(np.uint16)).verdict == "pass"
    image[140:146, 104:110] += 40
    outcome = compare(image.astype(np.uint16), reference.astype(np.uint16))
    assert outcome.verdict == "fail"
    assert [each["class"] for each in near(outcome, 106.5, 142.5, 2)] == ["bright_spot"]


@pytest.mark.parametrize("side", [40, 100])
def test_a_large_blot_is_not_taken_for_noise(data, side):
    case = sem_case(data, 3)
    image = case.image.copy()
    image[350 : 350 + side, 200 : 200 + side] //= 2
    outcome = compare(image, case.reference)
    assert outcome.verdict == "fail"
    assert outcome.findings["defects"] == near(outcome, 200 + side / 2, 350 + side / 2, side / 2)[:1]


def test_the_same_file_twice_is_review(data):
    file = data / "frames/sem_pairs/case1_inspected_image.tif"
    outcome = shipped("die-to-die").inspect(file, {"reference": str(file)})
    assert outcome.verdict == "review"
    assert "equals its reference" in outcome.reason


@pytest.mark.parametrize("quality", [30, 75, 95, 100])
def test_a_jpeg_of_the_reference_is_review_and_of_another_die_is_not(data, quality):
    def resaved(image):
        file = io.BytesIO()
        Image.fromarray(image).save(file, "JPEG", quality=quality)
        return np.asarray(Image.open(file))

    case = sem_case(data, 3)
    for outcome in compare(resaved(case.image), case.image), compare(case.image, resaved(case.image)):
        assert (outcome.verdict, "equals its reference" in outcome.reason) == ("review", True)
    assert compare(resaved(case.image), case.reference).verdict == "pass"


@pytest.mark.parametrize("sigma_px", [3, 4])
def test_a_blurred_image_or_reference_is_review(pair, sigma_px):
    soft = cv2.GaussianBlur(pair.image, (0, 0), sigma_px)
    for name, outcome in (
        ("image", compare(soft, pair.reference)),
        ("reference", compare(pair.reference, soft)),
    ):
        assert (outcome.verdict, f"the {name} is out of focus" in outcome.reason) == ("review", True)


def test_a_pair_too_noisy_to_show_a_spot_is_review(data):
    case = sem_case(data, 3)
    outcome = compare(case.image + noise(case.image, 0, 60), case.reference)
    assert (outcome.verdict, "too dim or noisy" in outcome.reason) == ("review", True)


def noise(image, mean=100, sigma=8):
    return np.random.default_rng(int(image.sum())).normal(mean, sigma, image.shape)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda a, b: (a, b[::-1]),
        lambda a, b: (a, b.T),
        lambda a, b: (a, 255 - b),
        lambda a, b: (a, noise(b)),
        lambda a, b: (noise(a), b),
        lambda a, b: (noise(a, 2, 2), noise(b, 2, 2)),
        lambda a, b: (a, cv2.warpAffine(b, cv2.getRotationMatrix2D((128, 128), 20, 1), b.shape)),
        lambda a, b: (a, random_pair(np.random.default_rng(1), 256)[0].image),
    ],
)
def test_a_failed_alignment_is_review(pair, spoil):
    outcome = compare(*spoil(pair.image, pair.reference))
    assert (outcome.verdict, outcome.findings["defects"]) == ("review", [])
    assert "alignment failed" in outcome.reason


def test_area_that_was_not_compared_does_not_pass(data):
    case = sem_case(data, 3)
    shifted = compare(case.image[:380, :380], case.reference[100:, 90:470])
    assert (shifted.verdict, "covers only" in shifted.reason) == ("review", True)
    glaring = compare(*(np.minimum(each * 2.6, 255) for each in (case.image, case.reference)))
    assert glaring.verdict != "pass"


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda a, b: [Frame(image=a)], "needs the reference"),
        (lambda a, b: [Frame(image=a, reference=b[:-9])], "256 x 247"),
        (lambda a, b: [Frame(image=a[:9], reference=b[:9])], "from 32 a side"),
        (lambda a, b: [Frame(image=a * 0, reference=b)], "image is black"),
        (lambda a, b: [Frame(image=a, reference=b | 255)], "every pixel reads 255"),
        (lambda a, b: [Frame(image=a, reference=b)] * 2, "a second one"),
    ],
)
def test_an_unusable_pair_is_invalid(pair, spoil, words):
    outcome = inspect(spoil(pair.image, pair.reference), "die-to-die")
    assert outcome.verdict == "invalid"
    assert words in outcome.reason


@pytest.mark.parametrize("shape", [(32, 32), (33, 900), (1200, 40)])
@pytest.mark.parametrize("dtype", ["u1", "i2", "f2", "f8"])
def test_odd_images_get_an_answer_that_is_no_pass(shape, dtype):
    rng = np.random.default_rng(0)
    image, reference = rng.uniform(0, 255, (2, *shape)).astype(dtype)
    assert compare(image, reference).verdict != "pass"
    spot = np.zeros(shape, dtype)
    spot[10, 10] = 200
    assert compare(spot, spot[::-1]).verdict in ("fail", "review")
