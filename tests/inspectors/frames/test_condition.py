"""Whatever costs a scan its sensitivity, its bridges are still found or it does not pass."""

import cv2
import numpy as np
import pytest

from fabinspect.inspectors.frames.simulator.wafer import Bridge
from tests.inspectors.frames.scans import OPTICS, images_of, inspect, near, simulate


def scan(features=(), *, frames=16, electrons=9000, frame_speckle=0.005, **optics):
    camera = {"frames": frames, "electrons": electrons, "frame_speckle": frame_speckle}
    return images_of(simulate(features, optics=OPTICS.model_copy(update=optics), **camera))


@pytest.fixture(scope="module")
def sound():
    return scan()


@pytest.mark.parametrize("defocus_nm", [150, 250, 400, 800])
def test_the_templates_follow_the_focus(defocus_nm):
    outcome = inspect(scan([Bridge(400, 90, "parallel", 36)], defocus_nm=defocus_nm))
    [found] = near(outcome, 400, 90)
    assert (found["class"], found["certain"]) == ("parallel_bridge", True)
    assert found["width_nm"] == pytest.approx(36, abs=3 * found["width_sigma_nm"])
    assert outcome.findings["defocus_nm"] == pytest.approx(defocus_nm, abs=50)


@pytest.mark.parametrize(
    ("defocus_nm", "verdict"), [(120, "pass"), (250, "pass"), (400, "review"), (800, "review")]
)
def test_a_clean_scan_passes_only_within_the_depth_of_focus(defocus_nm, verdict):
    assert inspect(scan(defocus_nm=defocus_nm, frames=8)).verdict == verdict


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"defocus_nm": 0}, "focus"),  # which hides perpendicular bridges
        ({"defocus_nm": 1300}, "focus"),
        ({"defocus_nm": 2000}, "focus"),
        ({"defocus_nm": -10_000}, "focus"),
        ({"numerical_aperture": 0.55}, "aperture"),
        ({"electrons": 150}, "dim or noisy"),
        ({"frame_speckle": 0.014}, "dim or noisy"),
        ({"frame_speckle": 0.012, "frames": 6}, "dim or noisy"),
    ],
)
def test_a_tool_that_loses_the_signal_does_not_pass(fault, words):
    outcome = inspect(scan(**fault))
    assert (outcome.verdict, outcome.findings["signal_kept"] < 0.8) == ("review", True)
    assert words in outcome.reason


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda image: cv2.GaussianBlur(image, (0, 0), 6), "blurred"),
        (lambda image: cv2.blur(image, (17, 1)), "smeared"),
        (lambda image: cv2.blur(image, (1, 17)), "smeared"),
    ],
)
def test_frames_that_hide_the_wafer_do_not_pass(sound, spoil, words):
    assert inspect(sound).verdict == "pass"
    outcome = inspect(map(spoil, sound))
    assert outcome.verdict == "review"
    assert words in outcome.reason


@pytest.mark.parametrize("band", [lambda first: first, lambda first: first // 100, lambda first: 4095])
def test_a_band_that_is_frozen_black_or_saturated_does_not_pass(band):
    images = images_of(simulate(height_px=512, width_px=256, frames=4))
    lines = np.isin(np.arange(512), range(100, 108))[:, None]
    outcome = inspect([np.where(lines, band(images[0]), image) for image in images])
    assert (outcome.verdict, "frozen over about 8 lines" in outcome.reason) == ("invalid", True)


def test_a_wafer_that_is_in_focus_only_in_part_does_not_pass():
    near_side, far_side = (
        images_of(simulate(height_px=512, optics=OPTICS.model_copy(update={"defocus_nm": defocus_nm})))
        for defocus_nm in (150, 1500)
    )
    share = np.clip((np.arange(512) - 240) / 32, 0, 1)[:, None]
    assert (
        inspect([a + share * (1.0 * b - a) for a, b in zip(near_side, far_side, strict=True)]).verdict
        == "review"
    )
