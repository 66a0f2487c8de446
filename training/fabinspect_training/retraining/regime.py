"""Where the process last changed. A model built across a change fits neither side of it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from fabinspect.quality.health import SMALL_MISFIT
from fabinspect_training.labels import Sample
from fabinspect_training.qualification.trial import Trial

MIN_SIGMAS = 3.7  # which ten wafers on each side can just reach
MIN_RATIO = 2


def since_last_change(history: Trial) -> list[Sample]:
    """`history` is one model on wafers in the order of measuring. A change steps its misfit or error."""
    misfits = _by_wafer(history, [outcome.misfit for _, outcome in history.cases], SMALL_MISFIT)
    errors = _by_wafer(
        history, history.assessment.errors, history.model.kind.form(history.model.bundle).small_error
    )
    start = max(latest_step(misfits), latest_step(errors))
    return [history.cases[index].sample for wafer in history.wafers[start:] for index in wafer]


def latest_step(values: NDArray[np.float64]) -> int:
    """It looks ever further back, so that a change that came and went is seen too."""
    for start in reversed(range(len(values))):
        if step := _step(values[start:]):
            return start + step
    return 0


def _step(values: NDArray[np.float64]) -> int:
    """How many values precede a clear step, or 0. Least squares places it, and a rank test confirms it."""
    count, logs = len(values), np.log(values)
    if count < 2:
        return 0
    before = np.arange(1, count)
    step = int(before[((logs - logs.mean()).cumsum()[:-1] ** 2 / (before * (count - before))).argmax()])
    excess = rankdata(values)[:step].sum() - step * (count + 1) / 2
    sigmas = abs(excess) / np.sqrt(step * (count - step) * (count + 1) / 12)  # Mann and Whitney's
    low, high = sorted([np.median(values[:step]), np.median(values[step:])])
    return step if sigmas > MIN_SIGMAS and high > MIN_RATIO * low else 0


def _by_wafer(history: Trial, values: Sequence[float | None], small: float) -> NDArray[np.float64]:
    """No answer counts as the worst, and all that is small as alike."""
    worst = max((value for value in values if value is not None), default=small)
    return np.maximum(history.by_wafer(values, worst), small)
