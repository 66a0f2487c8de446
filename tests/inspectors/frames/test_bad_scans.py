import numpy as np
import pytest

from fabinspect.errors import InputError
from fabinspect.inspectors.frames.reading import Frame
from fabinspect.inspectors.frames.simulator.wafer import Bridge, Pattern
from fabinspect.strict import validate
from tests.inspectors.frames.scans import images_of, inspect, near, simulate


@pytest.fixture(scope="module")
def frames():
    return simulate(frames=12)


def exposed_again(image, seed=0):
    return (image + np.random.default_rng(seed).normal(0, 20, image.shape)).astype(np.uint16)


def half_black(image):
    return image * (np.arange(len(image)) < len(image) // 2)[:, None]


FAULTS = {
    "missing": (lambda x, n: x[:n] + x[n + 1 :], "missing"),
    "repeated": (lambda x, n: x[: n + 1] + x[n:], "repeats frame"),
    "late": (lambda x, n: [*x[:n], x[n + 1], x[n], *x[n + 2 :]], "out of order"),
    "stage stood": (lambda x, n: [*x[: n + 1], exposed_again(x[n]), *x[n + 1 :]], "did not move"),
    "foreign": (lambda x, n: [*x[:n], x[n][::-1], *x[n + 1 :]], "frame"),
    "resized": (lambda x, n: [*x[:n], x[n][:, :-8], *x[n + 1 :]], "changed size"),
    "saturated": (lambda x, n: [*x[:n], np.minimum(x[n] * 2, 4095), *x[n + 1 :]], "saturated"),
    "white": (lambda x, n: [*x[:n], x[n] * 0 + 4095, *x[n + 1 :]], "saturated"),
    "black": (lambda x, n: [*x[:n], x[n] * 0, *x[n + 1 :]], "black"),
    "dark": (lambda x, n: [*x[:n], exposed_again(x[n] * 0 + 100), *x[n + 1 :]], "dark"),
    "half black": (lambda x, n: [*x[:n], half_black(x[n]), *x[n + 1 :]], "black"),
}


@pytest.mark.parametrize("where", [1, 5, 10])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_frame_is_named_from_the_images_alone(frames, fault, where):
    spoil, words = FAULTS[fault]
    outcome = inspect(spoil(images_of(frames), where))
    assert outcome.verdict == "invalid"
    assert words in outcome.reason


def test_the_frame_after_a_gap_is_named(frames):
    images = images_of(frames)
    assert inspect(images[:5] + images[6:]).reason.startswith("frame 6 moved 5")
    assert "number 6 after 4" in inspect(frames[:5] + frames[6:]).reason


def test_a_stage_that_turns_back_is_refused(frames):
    back = [exposed_again(image, n) for n, image in enumerate(images_of(frames)[4:0:-1])]
    assert "turned back" in inspect(images_of(frames)[:6] + back).reason
    positions = [*frames[:6], Frame(image=back[0], stage_x_px=frames[4].stage_x_px)]
    assert "turned back" in inspect(positions).reason


@pytest.mark.parametrize(
    ("position", "words"), [(lambda x: x[4].stage_x_px, "did not move"), (lambda x: 900, "jumped")]
)
def test_the_stages_own_positions_are_checked(frames, position, words):
    outcome = inspect([*frames[:5], Frame(image=frames[5].image, stage_x_px=position(frames))])
    assert outcome.verdict == "invalid"
    assert words in outcome.reason


@pytest.mark.parametrize("claims_to_move", [False, True])
def test_a_stage_that_never_moves_is_not_passed(frames, claims_to_move):
    still = [
        Frame(image=exposed_again(frames[0].image, n), stage_x_px=28 * n if claims_to_move else None)
        for n in range(8)
    ]
    outcome = inspect(still)
    assert outcome.verdict == "review"
    assert "did not move" in outcome.reason


def test_the_stage_places_a_bridge_on_a_wafer_with_no_texture():
    bridge = Bridge(330, 90, "parallel", 20)
    outcome = inspect(simulate([bridge], pattern=Pattern(roughness_nm=0), frames=16))
    assert outcome.verdict == "fail"
    assert near(outcome, 330, 90, 2)


def test_an_alarm_stands_when_the_scan_then_breaks():
    images = images_of(simulate([Bridge(330, 90, "parallel", 55)], frames=9))
    outcome = inspect([*images, images[-1]])
    assert outcome.verdict == "fail"
    assert "repeats frame 9" in outcome.reason
    assert near(outcome, 330, 90)


@pytest.mark.parametrize("count", [0, 1, 2])
def test_too_few_frames_are_invalid(frames, count):
    assert "at least 3 frames" in inspect(frames[:count]).reason


def test_small_frames_and_pairs_are_invalid(frames):
    image = frames[0].image
    assert "need at least 84 x 64" in inspect([image[:20, :20]]).reason
    assert "die-to-die" in inspect([Frame(image=image, reference=image)]).reason


@pytest.mark.parametrize("image", [[[]], [[1e300, 1]], [[float("nan")]], [1, 2], np.zeros((1, 40_000))])
def test_a_message_with_no_usable_image_is_refused(image):
    with pytest.raises(InputError, match="image: "):
        validate(Frame, {"image": image})


@pytest.mark.parametrize("dtype", ["u1", "i2", "u4", "i8", "f2", "f4", "f8"])
@pytest.mark.parametrize("shape", [(64, 84), (67, 300), (700, 90)])
def test_random_frames_never_pass(dtype, shape):
    rng = np.random.default_rng(0)
    assert inspect([rng.uniform(1, 250, shape).astype(dtype) for _ in range(5)]).verdict != "pass"
