import io

import numpy as np
import pytest

from fabinspect.inspection import Outcome, drive
from fabinspect.inspectors.frames import demo, pictures
from tests.inspectors.frames.scans import shipped


@pytest.mark.parametrize(
    ("name", "title"), [("bridge-scan", "Stitched scan"), ("die-to-die", "Inspected image")]
)
@pytest.mark.parametrize("faulty", [False, True])
def test_the_demos_camera_gets_its_verdict_and_pictures(name, title, faulty):
    model = shipped(name)
    outcome = drive(model.inspector, demo.simulate(model.bundle, np.random.default_rng(0), faulty=faulty))
    assert outcome.verdict == ("fail" if faulty else "pass")
    figures = pictures.draw(outcome)
    assert list(figures) == [title, "Defects"][: 1 + bool(outcome.findings["defects"])]
    assert len(figures[title].axes[0].lines) == len(outcome.findings["defects"])
    for figure in figures.values():
        figure.savefig(io.BytesIO(), format="png", dpi=30)
    assert sum(np.asarray(each).nbytes for each in outcome.evidence.values()) < 1e6


def test_an_invalid_input_has_no_pictures():
    assert pictures.draw(Outcome.invalid("cut")) == {}
