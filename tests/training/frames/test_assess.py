import numpy as np
import pytest

from fabinspect.inspection import Outcome, Verdict
from fabinspect.inspectors.frames.thresholds import Limits, Tail
from fabinspect_training.frames.assess import score
from fabinspect_training.frames.calibration import Prior, fit_tail
from fabinspect_training.frames.noise import Noise
from fabinspect_training.frames.truth import MarkedDefect


def finding(x_px, kind="parallel_bridge", **more):
    return {"x_px": x_px, "y_px": 0, "class": kind, "score": 7, **more}


def test_figures_match_a_count_by_hand():
    labels = [
        MarkedDefect(0, 0, "parallel_bridge", 30),
        MarkedDefect(100, 0, "perpendicular_bridge", 40),
        MarkedDefect(200, 0),
    ]
    found = [finding(3, width_nm=33), finding(98, width_nm=36), finding(300, "particle")]
    cases = [
        (labels, Outcome(Verdict.FAIL, findings={"defects": found, "area_px": 1.5e6})),
        ([], Outcome(Verdict.PASS, findings={"defects": [], "area_px": 0.5e6})),
        (labels[:1], Outcome.invalid("cut")),
    ]
    assessment = score(cases, reach=10)
    assert assessment.figures == {
        "capture": (2, 4),
        "false_defects": 1,
        "false_alarms_per_megapixel": 0.5,
        "width_rmse_nm": pytest.approx(12.5**0.5),
        "confusion": {
            "defect": {"missed": 1},
            "parallel_bridge": {"parallel_bridge": 1, "missed": 1},
            "perpendicular_bridge": {"parallel_bridge": 1},
        },
    }
    assert (assessment.errors, assessment.is_bad) == ([2, 0, None], [True, False, True])


def test_thresholds_match_a_known_tail():
    """100 peaks a megapixel over 3, falling off with a scale of 0.5."""
    scores = 3 + np.random.default_rng(0).exponential(0.5, 30_000)
    limits = Limits(false_alarms_per_megapixel=2, false_fail_rate=0.01)
    tail = fit_tail(
        [Noise(list(scores), 300)], limits, Prior(Tail(start=1, per_megapixel=1, scale=1, power=1), 2, 12)
    )
    assert tail.listed(limits) == pytest.approx(3 + 0.5 * np.log(100 / 2), abs=0.05)
    assert tail.certain(limits, 4) == pytest.approx(3 + 0.5 * np.log(400 / 0.01), abs=0.2)
