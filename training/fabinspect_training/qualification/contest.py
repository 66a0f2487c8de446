"""Whether one model is shown to be better than another, on the same labelled wafers."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean, stdev

import numpy as np
from scipy.special import stdtrit

from fabinspect.inspection import Verdict
from fabinspect_training.qualification.intervals import CONFIDENCE, MIN_WAFERS
from fabinspect_training.qualification.trial import Trial
from fabinspect_training.trainers import Case

SHUFFLES = 100
MAX_LUCKY_SHARE = 0.02
WRONG_PASSES = "wrong passes"
DECIDED = (Verdict.PASS, Verdict.FAIL)


@dataclass(frozen=True)
class Contest:
    is_better: bool
    reasons: list[str]  # what speaks against it or, if nothing does, for it


def contest(candidate: Trial, incumbent: Trial) -> Contest:
    wafers = len(candidate.wafers)
    if wafers < MIN_WAFERS:
        return Contest(False, [f"{wafers} wafers are too few to compare two models: it takes {MIN_WAFERS}"])
    is_lower, errors = _has_lower_error(candidate, incumbent)
    objections = [] if is_lower else [errors]
    theirs = _mistakes(incumbent)
    for mistake, count in _mistakes(candidate).items():
        by_chance = 0 if mistake == WRONG_PASSES else math.sqrt(count + theirs[mistake])  # one sigma
        if count - theirs[mistake] > by_chance:
            objections.append(f"it has more {mistake}: {count} against {theirs[mistake]}")
    lucky, telling = _shuffles(candidate)
    if not telling:
        objections.append("its labels hardly vary, so a blind model would do as well: add bad samples")
    elif lucky > MAX_LUCKY_SHARE * telling:
        objections.append(
            f"its answers do not follow the labels: they fit {lucky} of {telling} shuffles of them "
            "as well. Check that the labels belong to their measurements, and that they vary"
        )
    return Contest(not objections, objections or [errors])


def _has_lower_error(candidate: Trial, incumbent: Trial) -> tuple[bool, str]:
    """A paired t test over wafers. A missing answer counts as the worst error that either model made."""
    both = candidate.assessment.errors, incumbent.assessment.errors
    worst = max((error for errors in both for error in errors if error is not None), default=0)
    ours, theirs = (candidate.by_wafer(errors, worst) for errors in both)
    gains = [old - new for new, old in zip(ours, theirs, strict=True)]
    margin = stdtrit(len(gains) - 1, CONFIDENCE) * stdev(gains) / math.sqrt(len(gains))
    is_lower = bool(fmean(gains) > margin)
    finding = "lower" if is_lower else "higher" if -fmean(gains) > margin else "not shown to be lower"
    return is_lower, (
        f"its error is {finding} at {CONFIDENCE:.0%} confidence: the mean over {len(gains)} wafers of "
        f"their {candidate.assessment.error_name} is {fmean(ours):.3g} against {fmean(theirs):.3g}"
    )


def _mistakes(trial: Trial) -> dict[str, int]:
    judged = Counter(zip((outcome.verdict for _, outcome in trial.cases), trial.truths, strict=True))
    return {
        WRONG_PASSES: judged[Verdict.PASS, True],
        "good samples failed": judged[Verdict.FAIL, False],
        "measurements left undecided": sum(outcome.verdict not in DECIDED for _, outcome in trial.cases),
    }


def _shuffles(trial: Trial) -> tuple[int, int]:
    """How many fit as well as the labels do, of those that change anything: most clean samples are alike.

    On muddled labels, a model that only learnt their mean beats one that measures. This exposes it.
    """
    answered = [
        case for case, error in zip(trial.cases, trial.assessment.errors, strict=True) if error is not None
    ]

    def errors(order: Iterable[int]) -> list[float]:
        cases = [Case(answered[i].sample, outcome) for i, (_, outcome) in zip(order, answered, strict=True)]
        return [error or 0 for error in trial.assess(cases).errors] if cases else []

    rng, actual = np.random.default_rng(0), errors(range(len(answered)))
    shuffled = (errors(rng.permutation(len(answered))) for _ in range(SHUFFLES))
    totals = [round(math.fsum(each), 9) for each in shuffled if each != actual]
    return sum(total <= round(math.fsum(actual), 9) for total in totals), len(totals)
