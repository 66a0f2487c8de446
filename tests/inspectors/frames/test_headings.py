import numpy as np
import pytest

from fabinspect.inspectors.frames import pictures
from fabinspect.inspectors.frames.reading import Frame
from fabinspect.inspectors.frames.simulator.wafer import Bridge, Pattern
from tests.inspectors.frames.scans import images_of, inspect, near, simulate

# How a camera that is mounted another way shows a frame, and a bridge at x 560, y 60.
CAMERAS = {
    "+x": (lambda image: image, (560, 60)),
    "-x": (np.fliplr, (-49, 60)),
    "+y": (np.transpose, (60, 560)),
    "-y": (np.rot90, (60, -49)),
}


@pytest.fixture(scope="module")
def scans():
    return [images_of(simulate(each, frames=10)) for each in ([], [Bridge(560, 60, "parallel", 55)])]


@pytest.mark.parametrize("direction", CAMERAS)
def test_a_scan_may_run_any_way(scans, direction):
    turn, (x_px, y_px) = CAMERAS[direction]
    steps = []
    clean, bridged = (inspect(map(turn, scan), on_step=steps.append) for scan in scans)
    assert (clean.verdict, clean.findings["direction"]) == ("pass", direction)
    [found] = near(bridged, x_px, y_px, 2)
    assert (found["class"], found["certain"]) == ("parallel_bridge", True)
    assert near(next(step for step in steps if step.failure), x_px, y_px, 3)

    [shown] = pictures.draw(bridged)["Stitched scan"].axes[0].images
    left, right, bottom, top = shown.get_extent()
    picture = shown.get_array()
    row, column = np.unravel_index(picture.argmin(), picture.shape)
    assert left + (right - left) * (column + 0.5) / picture.shape[1] == pytest.approx(x_px, abs=4)
    assert top + (bottom - top) * (row + 0.5) / picture.shape[0] == pytest.approx(y_px, abs=4)


def test_falling_stage_positions_give_the_way_on_a_smooth_wafer():
    frames = simulate([Bridge(330, 90, "parallel", 30)], pattern=Pattern(roughness_nm=0))
    outcome = inspect([Frame(image=each.image, stage_x_px=each.stage_x_px) for each in frames[::-1]])
    assert (outcome.verdict, outcome.findings["direction"]) == ("fail", "-x")
    assert near(outcome, 330 - frames[-1].stage_x_px, 90, 2)
