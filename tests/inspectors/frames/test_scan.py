import json
import tracemalloc

import numpy as np
import pytest
from scipy import ndimage

from fabinspect.inspection import Dialogue, Signal
from fabinspect.inspectors.frames.images import read_pages
from fabinspect.inspectors.frames.reading import Frame
from fabinspect.inspectors.frames.scan.window import Window
from fabinspect.inspectors.frames.simulator.microscope import Microscope
from fabinspect.inspectors.frames.simulator.wafer import Bridge, Particle, Pattern, Seam
from tests.inspectors.frames.raster import raster_scan
from tests.inspectors.frames.scans import OPTICS, bridges, images_of, inspect, near, shipped, simulate

BRIDGE = Bridge(330.4, 90.7, "parallel", 44)


def test_another_generators_bridges_are_found_and_sized(data):
    outcome = shipped("bridge-scan").inspect(data / "frames/generated_scan/defects.tif")
    assert outcome.verdict == "fail"
    for x_px, y_px, width_nm in [(270.6, 40.3, 42), (420.2, 100.5, 32)]:
        [found] = near(outcome, x_px, y_px, 2)
        assert (found["class"], found["certain"]) == ("parallel_bridge", True)
        assert found["width_nm"] == pytest.approx(width_nm, abs=6)
        assert found["x_um"] == pytest.approx(x_px * 0.0313, abs=0.06)
    assert [each["class"] for each in near(outcome, 320.4, 150.1)] == ["perpendicular_bridge"]


def test_another_generators_clean_scan_passes(data):
    outcome = shipped("bridge-scan").inspect(data / "frames/generated_scan/clean.tif")
    assert (outcome.verdict, outcome.findings["defects"]) == ("pass", [])
    json.dumps(outcome.findings, allow_nan=False)


@pytest.mark.parametrize("name", ["clean.tif", "defects.tif"])
def test_steps_are_measured_to_a_fraction_of_a_pixel(data, name):
    folder = data / "frames/generated_scan"
    window = Window(shipped("bridge-scan").inspector.detector.tool)
    for page in read_pages(folder / name):
        window.add(Frame(image=page))
    truth = json.loads((folder / "truth.json").read_text())[name]["stage_x_px"]
    errors = np.diff(window.registered()[1][:, 1] * OPTICS.binning - truth)
    assert np.sqrt(np.mean(errors**2)) < 0.4


CONDITIONS = {
    "three frames": {"frames": 3},
    "even steps": {"step_jitter": 0},
    "drift across the scan": {"drift_px": 0.6},
    "strong grating": {"pattern": Pattern(grating_period_nm=876, grating_contrast=0.1)},
    "cells in both directions": {"pattern": Pattern(grating_period_nm=876, cell_height_nm=800)},
    "smooth lines": {"pattern": Pattern(roughness_nm=0.8)},
    "rough lines": {"pattern": Pattern(roughness_nm=2.2)},
    "no fixed speckle": {"fixed_speckle": 0, "pixel_gain": 0},
    "strong flicker": {"flicker": 0.1},
    "sides that do not bin evenly": {"height_px": 131, "width_px": 499},
    "hard pupil": {"optics": OPTICS.model_copy(update={"pupil_edge": 0.003})},
}


@pytest.mark.parametrize("condition", CONDITIONS)
def test_a_clean_scan_passes_and_a_bridge_is_found_with(condition):
    assert inspect(images_of(simulate(seed=1, **CONDITIONS[condition]))).verdict == "pass"
    outcome = inspect(images_of(simulate([BRIDGE], seed=2, **CONDITIONS[condition])))
    [found] = [each for each in outcome.findings["defects"] if each["certain"]]
    assert near(outcome, BRIDGE.x_px, BRIDGE.y_px, 3) == [found]
    assert found["class"] == "parallel_bridge"
    assert found["width_nm"] == pytest.approx(44, abs=3 * found["width_sigma_nm"])


@pytest.mark.parametrize("seed", range(3, 6))
@pytest.mark.parametrize("condition", ["strong grating", "cells in both directions"])
def test_a_pattern_that_repeats_at_every_step_is_not_taken_for_flicker_or_a_stall(condition, seed):
    assert inspect(images_of(simulate(seed=seed, **CONDITIONS[condition]))).verdict == "pass"


@pytest.mark.parametrize(
    "stored", [lambda x: x + 32768, lambda x: x * 16, lambda x: x / 4095, lambda x: (x // 16).astype("u1")]
)
def test_the_cameras_number_format_does_not_change_the_width(stored):
    images = images_of(simulate([BRIDGE]))
    [plain], [found] = (
        near(inspect(each), BRIDGE.x_px, BRIDGE.y_px) for each in (images, map(stored, images))
    )
    assert found["width_nm"] == pytest.approx(plain["width_nm"], abs=1)


@pytest.mark.parametrize(("x_px", "y_px"), [(12, 100), (690, 100), (300, 1), (300, 190)])
def test_the_very_edges_of_a_scan_are_inspected(x_px, y_px):
    outcome = inspect(simulate([Bridge(x_px, y_px, "parallel", 65)], step_jitter=0))
    assert outcome.verdict == "fail"
    assert near(outcome, x_px, y_px)


def test_forty_counts_on_two_thousand_are_found_in_three_plain_frames():
    rng = np.random.default_rng(0)
    images = rng.normal(2000, 5, (3, 128, 256))
    for number, image in enumerate(images):
        image[60:68, 146 - 28 * number : 154 - 28 * number] += 40
    outcome = inspect(images.astype(np.uint16))
    assert (outcome.verdict, outcome.findings["frames"]) == ("fail", 3)
    assert near(outcome, 149.5, 63.5)


def test_dust_and_seams_are_named_and_cast_no_false_bridges():
    down = np.arange(-20.0, 404)
    clutter = [
        Particle(250, 80, 400, -0.9),
        Particle(520, 300, 150, 0.8j),
        Seam(650 + 0.1 * down, down, np.full(len(down), 20)),
        Seam(np.full(len(down), 150), down, np.full(len(down), 25)),
    ]
    bridge = Bridge(400, 190, "parallel", 40)
    outcome = inspect(images_of(simulate([*clutter, bridge], height_px=384, frames=16)))
    assert bridges(outcome) == near(outcome, 400, 190) != []
    assert [near(outcome, *place, 10)[0]["class"] for place in [(250, 80), (520, 300)]] == ["particle"] * 2
    seams = [each for each in outcome.findings["defects"] if each["class"] == "seam"]
    assert sorted(round(each["x_px"], -2) for each in seams if each["length_px"] > 300) in (
        [100, 700],
        [200, 700],
    )


def test_dust_that_is_painted_in_casts_no_ghosts():
    """Unlike the simulator's dust, these shadows are not band-limited and have no fringes."""
    frames = simulate(frames=12)
    ys, xs = np.indices(frames[0].image.shape)
    images = [
        frame.image
        * (1 - 0.8 * ndimage.gaussian_filter(1.0 * (np.hypot(xs + frame.stage_x_px - 400, ys - 90) < 12), 2))
        for frame in frames
    ]
    outcome = inspect(images)
    assert [each["class"] for each in outcome.findings["defects"] if each["certain"]] == ["particle"]
    assert not bridges(outcome)


@pytest.mark.parametrize("seed", range(4))
def test_stripes_at_the_frames_edges_are_no_seam(seed):
    assert inspect(raster_scan(seed, shape=(96, 512), frames=10)).verdict == "pass"


def test_another_microscopes_dust_and_seams_give_few_false_bridges():
    outcome = inspect(raster_scan(0, [(420, 60, 40)], dust=6, seams=2, shape=(256, 512)))
    assert near(outcome, 420, 60)[0] in bridges(outcome)
    assert len(bridges(outcome)) <= 2
    assert {"particle", "seam"} <= {each["class"] for each in outcome.findings["defects"]}


def test_a_certain_defect_alarms_while_the_scan_runs():
    steps = []
    outcome = inspect(simulate([BRIDGE], frames=12), on_step=steps.append)
    first = next(number for number, step in enumerate(steps) if step.failure)
    assert first <= 8
    assert "parallel bridge" in steps[first].failure
    assert (outcome.verdict, outcome.cause) == ("fail", steps[first].cause)


def test_a_long_scan_reports_each_defect_once_in_bounded_memory():
    places = [(200 + 283 * number, 30 + 7 * number) for number in range(11)]
    features = [Bridge(x_px, y_px, "parallel", 48) for x_px, y_px in places]
    microscope = Microscope(OPTICS, height_px=128, width_px=384, frames=120)
    frames = list(microscope.scan(Pattern(), features, np.random.default_rng(3)))
    inspect(frames[:3])
    held = []
    tracemalloc.start()
    outcome = inspect(frames, on_step=lambda step: held.append(tracemalloc.get_traced_memory()[0]))
    tracemalloc.stop()
    assert [len(near(outcome, *place)) for place in places] == [1] * len(places)
    assert sum(each["certain"] for each in outcome.findings["defects"]) == len(places)
    assert held[120] < 1.2 * held[48]
    assert outcome.findings["area_px"] == pytest.approx(128 * (384 + frames[-1].stage_x_px), rel=0.005)


@pytest.mark.parametrize(
    ("features", "count", "verdict"),
    [([], 0, "incomplete"), ([], 2, "incomplete"), ([], 6, "incomplete"), ([BRIDGE], 6, "fail")],
)
def test_a_stalled_camera_never_passes(features, count, verdict):
    dialogue = Dialogue(shipped("bridge-scan").inspector.inspect())
    for frame in simulate(features)[:count]:
        dialogue.tell(frame)
    outcome = dialogue.tell(Signal.STOP)
    assert outcome.verdict == verdict
    assert f"stopped after {count} frames" in outcome.reason


def test_a_scan_too_noisy_to_show_a_bridge_is_not_passed():
    outcome = inspect(simulate(pattern=Pattern(roughness_nm=8)))
    assert (outcome.verdict, outcome.misfit > 1) == ("review", True)
    assert "too noisy" in outcome.reason
