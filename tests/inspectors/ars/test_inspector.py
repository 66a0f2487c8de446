import io
import json
import re
from pathlib import Path

import numpy as np
import pytest

from fabinspect.inspection import Dialogue, Signal, drive, replay
from fabinspect.inspectors.ars import demo, pictures
from fabinspect.inspectors.ars.adaptive.posterior import Posterior
from fabinspect.inspectors.ars.reading import ScatterReading
from fabinspect.inspectors.ars.simulator.noise import Noise
from fabinspect.inspectors.ars.tool.goniometer import SimulatedGoniometer, steer
from fabinspect.inspectors.ars.tool.hemisphere import pixel, pixel_centres
from tests.inspectors.ars.scans import image, scan, shipped


def led(positions_deg, pixels):
    reading = ScatterReading(positions_deg=positions_deg, intensity=pixels[pixel(positions_deg)])
    return drive(shipped().inspector, replay([reading]))


def test_it_stops_early_with_the_right_verdict_and_passes_only_when_sure():
    levels = [0, 10, 20, 40, 60] * 16  # the median of fewer scans is mostly chance
    outcomes = [scan(image(level, seed)) for seed, level in enumerate(levels)]

    right = [
        (outcome.findings["vacancy_percent"], outcome.verdict) == (level, "pass" if level <= 10 else "fail")
        for outcome, level in zip(outcomes, levels, strict=True)
    ]
    assert sum(right) >= 68
    assert np.median([outcome.findings["points"] for outcome in outcomes]) < 110
    for outcome in outcomes:
        probabilities = json.loads(json.dumps(outcome.findings, allow_nan=False))["probabilities"]
        assert sum(probabilities.values()) == pytest.approx(1)
        assert outcome.verdict != "pass" or probabilities["0"] + probabilities["10"] >= 0.99
        assert outcome.verdict != "fail" or probabilities["0"] + probabilities["10"] <= 0.02
        assert (outcome.reason is None) == (outcome.verdict == "pass")


@pytest.mark.parametrize(
    "surface", [{"cluster_um": 0.3}, {"radius_nm": 30}, {"power": 0.4}, {"height_nm": 336}]
)
def test_an_unfamiliar_sample_over_the_limit_does_not_pass(surface):
    verdicts = [scan(image(level, seed, **surface)).verdict for seed, level in enumerate([20, 40] * 4)]

    assert set(verdicts) <= {"review", "fail"}
    assert verdicts.count("review") >= (2 if "height_nm" in surface else 7)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda pixels: pixels / 2 + 0.05,
        lambda pixels: np.minimum(pixels, 0.6) + np.random.default_rng(0).normal(0, 0.003, pixels.shape),
        lambda pixels: (pixels / pixels.max()) ** 0.45,
        lambda pixels: np.rint(255 * pixels / pixels.max()),
        lambda pixels: np.random.default_rng(int(pixels.sum())).exponential(0.2, pixels.shape),
        np.rot90,
    ],
    ids=["offset", "clipped", "gamma", "8-bit", "diffuser", "rotated"],
)
def test_a_bad_sample_does_not_pass_in_a_spoiled_image(spoil):
    assert "pass" not in [scan(spoil(image(20, seed))).verdict for seed in (2, 7, 12)]


def test_a_few_flawless_strokes_are_not_enough_for_a_pass():
    assert min(scan(image(0, seed)).findings["points"] for seed in range(0, 40, 5)) >= 36


def test_only_the_visited_pixels_are_read():
    outcome = scan(image(20))
    visited = pixel(np.array(outcome.findings["positions_deg"]))
    scrambled = np.full((180, 180), np.nan)
    scrambled[visited] = image(20)[visited]

    assert scan(scrambled).findings == outcome.findings


def test_noise_with_negative_readings_is_ordinary():
    noise, rng = Noise(snr_db=10, speckle_variance=0.2), np.random.default_rng(0)
    good, bad = (scan(noise.added_to(image(level), rng)) for level in (0, 60))

    assert (good.verdict, bad.verdict) == ("pass", "fail")
    assert min(good.evidence["intensity"].min(), bad.evidence["intensity"].min()) < 0


def test_the_arm_keeps_to_one_side_of_the_pole_and_always_has_a_point_in_hand():
    steps = []
    scan(image(10), on_step=steps.append)

    commands = [step.command for step in steps[1:]]
    positions_deg = np.concatenate([command["positions_deg"] for command in commands])
    assert 5 <= positions_deg[:, 0].min() <= positions_deg[:, 0].max() <= 87
    assert len(np.unique(positions_deg, axis=0)) == len(positions_deg)
    queued = np.cumsum([len(command["positions_deg"]) - command["report_points"] for command in commands])
    assert (queued == 1).all()


def test_points_that_the_tool_chose_are_scored_in_any_order_and_repeats_add_nothing():
    steered = scan(image(40))
    positions_deg = np.array(steered.findings["positions_deg"])

    for points in [positions_deg[::-1], np.tile(positions_deg, (5, 1))]:
        outcome = led(points, image(40))
        assert outcome.findings["probabilities"] == pytest.approx(steered.findings["probabilities"], abs=1e-3)


def test_a_scan_sent_a_point_at_a_time_scores_the_same_for_linear_work(monkeypatch):
    positions_deg, fitted = pixel_centres()[::12, 6:86:4].reshape(-1, 2), []
    whole, given = led(positions_deg, image(40)), Posterior.given

    def counted(self, patterns, points, steps):
        fitted.append(len(points.weight))
        return given(self, patterns, points, steps)

    monkeypatch.setattr(Posterior, "given", counted)
    parts = [ScatterReading(positions_deg=p, intensity=image(40)[pixel(p)]) for p in positions_deg[:, None]]

    assert drive(shipped().inspector, replay(parts)).findings == whole.findings
    assert sum(fitted) < 4 * len(parts)


def test_a_whole_image_may_come_as_points_but_a_few_are_never_enough():
    everywhere = pixel_centres().reshape(-1, 2)
    pole = everywhere[abs(everywhere[:, 0] - 90) < 3]

    assert [led(everywhere, image(level)).verdict for level in (0, 40)] == ["pass", "fail"]
    assert led(pixel_centres()[::30, 80], image(0)).verdict == "review"
    assert led(pole, np.random.default_rng(0).random((180, 180))).verdict == "review"


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda pixels: pixels * np.nan, "NaN"),
        (lambda pixels: pixels * 0, "dark"),
        (lambda pixels: pixels / 1000, "dark"),
        (lambda pixels: np.random.default_rng(0).normal(0, 0.02, pixels.shape), "dark"),
        (lambda pixels: np.minimum(pixels, 0.3), "saturated"),
        (lambda pixels: np.full_like(pixels, 65535), "saturated"),
        (lambda pixels: np.full_like(pixels, 9.9e37), "saturated"),
    ],
)
def test_unusable_readings_are_invalid(spoil, cause):
    outcome = scan(spoil(image(40)))

    assert outcome.verdict == "invalid"
    assert cause in outcome.reason


@pytest.mark.parametrize("gain", [1e3, 1e25])
def test_readings_in_other_units_go_to_review(gain):
    assert scan(image(0) * gain).verdict == "review"


class FaultyArm(SimulatedGoniometer):
    """Its second report is spoiled."""

    def __init__(self, pixels, motion, spoil):
        super().__init__(pixels, motion)
        self.spoil, self.reports = spoil, []

    def collect(self, count):
        self.reports.append(super().collect(count))
        return self.spoil(*self.reports) if len(self.reports) == 2 else self.reports[-1]


def moved(reading, by_deg=0, keep=None):
    return ScatterReading(
        positions_deg=reading.positions_deg[:keep] + by_deg, intensity=reading.intensity[:keep]
    )


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda first, second: first, "repeated a step"),
        (lambda first, second: moved(second, by_deg=[-2, 0]), "stopped short"),
        (lambda first, second: moved(second, keep=2), "stopped after 2"),
        (lambda first, second: ScatterReading(), "stopped after 0"),
    ],
)
def test_a_faulty_arm_leaves_the_scan_incomplete(spoil, cause):
    outcome = scan(image(0), arm=lambda *arguments: FaultyArm(*arguments, spoil))

    assert (outcome.verdict, outcome.findings["points"]) == ("incomplete", 2)
    assert cause in outcome.reason


def test_a_small_miss_is_scored_where_the_arm_really_was():
    outcome = scan(
        image(0), arm=lambda *arguments: FaultyArm(*arguments, lambda _, second: moved(second, 0.3))
    )

    assert outcome.verdict == "pass"
    assert outcome.findings["positions_deg"][2][0] % 1 == pytest.approx(0.8)


@pytest.mark.parametrize("steered", [True, False])
def test_silence_is_incomplete(steered):
    points = ScatterReading(positions_deg=pixel_centres()[::2, 70], intensity=image(0)[::2, 70])
    dialogue = Dialogue(shipped().inspector.inspect())
    dialogue.tell(ScatterReading() if steered else points)

    assert dialogue.tell(Signal.STOP).verdict == "incomplete"
    assert bool(pictures.draw(dialogue.state)) != steered


def test_the_demo_has_good_and_bad_samples_and_each_is_drawn():
    for faulty in (False, True):
        outcome = drive(
            shipped().inspector, demo.simulate(shipped().bundle, np.random.default_rng(1), faulty=faulty)
        )
        assert outcome.verdict == ("fail" if faulty else "pass")
    figures = pictures.draw(outcome)
    assert list(figures) == ["Mask and route", "Probabilities during the scan"]
    assert len(figures["Mask and route"].axes[0].collections[0].get_offsets()) == outcome.findings["points"]
    for figure in figures.values():
        figure.savefig(io.BytesIO())


def test_the_driver_in_the_docs_scans_a_sample_and_stops_its_arm():
    class Controller:
        def __init__(self):
            self.buffer, self.stopped = [], False

        def write(self, line):
            word, *angles = line.split()
            self.stopped = word == "ABORT"
            self.buffer += [[float(angle) for angle in angles]] if angles else []

        def read(self):
            alpha, beta = self.buffer.pop(0)
            return f"{alpha + 0.01},{beta - 0.01},{image(40)[int(beta), int(alpha)]}"

    page = (Path(__file__).parents[3] / "docs/methods/ars.md").read_text(encoding="utf-8")
    example, controller = {}, Controller()
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], example)

    outcome = drive(shipped().inspector, steer(example["BufferedArm"](controller)))

    assert (outcome.verdict, controller.stopped) == ("fail", True)
