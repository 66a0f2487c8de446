import numpy as np
import pytest

from fabinspect.inspectors.frames import pictures
from fabinspect.inspectors.frames.paper.distance import Eigenspace, distances, stitched_difference
from fabinspect.inspectors.frames.simulator.wafer import Bridge, Pattern
from fabinspect.offline import Model
from fabinspect_training.frames import comparison
from fabinspect_training.frames.paper.descent import descend
from tests.inspectors.frames.scans import OPTICS, inspect, near, simulate
from tests.training.frames.test_builds import build, scan_recipe


def paper(folder, keys):
    recipe = scan_recipe('method = "paper"', scan=f"[paper]\ntrials = 3\n{keys}")
    return build(folder, recipe).folder


def test_a_moving_spot_becomes_a_tripole():
    frames = np.ones((6, 40, 400), np.float32)
    for number, frame in enumerate(frames):
        frame[20, 250 - 28 * number] += 1
    row = stitched_difference(frames, 28 * np.arange(6), OPTICS)[10]
    poles = row[[(250 - 28) // 2, 250 // 2, (250 + 28) // 2]]
    np.testing.assert_allclose(poles / poles[0], [1, -2, 1], atol=1e-3)


def test_the_descent_finds_a_minimum_and_keeps_to_the_domain():
    def bowl(centre):
        return lambda w: 5 * float(np.sum((w - centre) ** 2))

    start, rng = np.array([2.25, 2]), np.random.default_rng(0)
    np.testing.assert_allclose(descend(bowl([5, 3]), start, 30, rng), [5, 3], atol=0.25)
    w1, w2 = descend(bowl([0, -3]), start, 30, rng)
    assert 2 > w1 > w2 >= 1


@pytest.fixture(scope="module")
def calibrated(tmp_path_factory):
    return paper(
        tmp_path_factory.mktemp("paper"), 'rule = "calibrated"\neigenvalue_power = 0\niterations = 0'
    )


def test_sliding_distances_match_the_definition(calibrated):
    inspector = Model(calibrated).inspector
    vectors, _, members = (inspector.arrays[f"1/{part}"] for part in Eigenspace._fields)
    rng = np.random.default_rng(0)
    scales = rng.uniform(1, 2, vectors.shape[:2]).astype("f4")
    image = rng.normal(0, 0.05, (40, 70)).astype("f4")
    height, width = vectors.shape[2:]
    weights = np.einsum("tsyx,yx->ts", vectors, image[20 : 20 + height, 9 : 9 + width])
    expected = np.linalg.norm((members - weights[:, None]) * scales[:, None], axis=2).min(axis=1)
    found = distances(image, Eigenspace(vectors, scales, members), inspector.project)
    np.testing.assert_allclose(found[:, 20 + height // 2, 9 + width // 2], expected, rtol=1e-3)


@pytest.mark.parametrize("width_nm", [32, 42])
def test_libraries_name_shape_and_size_on_a_smooth_wafer(calibrated, width_nm):
    frames = simulate([Bridge(400, 90, "parallel", width_nm)], pattern=Pattern(roughness_nm=0.4), frames=16)
    outcome = inspect(frames, calibrated)
    [found] = near(outcome, 400, 90)
    assert (outcome.verdict, found["class"], found["width_nm"]) == ("fail", "parallel_bridge", width_nm)
    assert list(pictures.draw(outcome)) == ["Stitched scan", "Defects"]


@pytest.mark.parametrize(
    "keys", ["eigenvalue_power = 0", 'library = "offset"\nloss = "category-2"\nshapes = ["H"]']
)
def test_the_papers_own_rule_cannot_call_a_wafer_clean(tmp_path, keys):
    model = paper(tmp_path, keys + "\nmargin = 1.5\niterations = 3")
    assert inspect(simulate(), model).verdict == "fail"


def test_a_baseline_is_held_to_the_false_alarm_rate_exactly(calibrated):
    outcome = inspect(simulate(frames=3), calibrated)
    outcome.findings.update(
        defects=[{"x_px": 0, "y_px": 0, "score": score} for score in range(9)], area_px=2e6
    )
    [(_, kept)] = comparison.at_rate([([], outcome)], per_megapixel=1.5, reach=10)
    assert [each["score"] for each in kept.findings["defects"]] == [6, 7, 8]
