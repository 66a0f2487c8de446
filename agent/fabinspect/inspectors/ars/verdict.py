"""From a scan's record to its outcome, and when a scan has seen enough for one."""

import numpy as np

from fabinspect.inspection import Measure, Outcome, Verdict
from fabinspect.inspectors.ars.scan.belief import Belief
from fabinspect.inspectors.ars.scan.record import Record
from fabinspect.inspectors.ars.settings import MIN_POINTS, Settings
from fabinspect.inspectors.ars.tool.faults import refuse_dark

MIN_POINTS_TO_PASS_EARLY = 36  # a few dark speckles in a row can make a bad sample look flawless
SURELY_UNFAMILIAR = 0.995  # to stop at a review


def is_settled(belief: Belief, before: Belief, settings: Settings) -> bool:
    """Whether to stop early. A level must hold for two reports, as one lucky stroke can lift it."""
    if settings.scan.confidence is None or belief.points < MIN_POINTS:
        return False
    verdict = _verdict(belief, settings)
    if verdict is Verdict.REVIEW:
        return belief.strangeness >= SURELY_UNFAMILIAR
    if verdict is Verdict.PASS and belief.points < MIN_POINTS_TO_PASS_EARLY:
        return False
    held = np.minimum(belief.probabilities, before.probabilities).max()
    return bool(held >= settings.scan.confidence) and _looks_familiar(belief, settings)


def cut_short(record: Record, reason: str) -> Outcome:
    return Outcome(Verdict.INCOMPLETE, reason, "arm", record.findings(), evidence=record.evidence())


def judge(record: Record, settings: Settings) -> Outcome:
    record.refit()
    refuse_dark(record.intensity, settings)
    belief, findings = record.belief, record.findings()
    verdict = _verdict(belief, settings)
    cause, reason = (None, None) if verdict is Verdict.PASS else _explain(verdict, belief, settings)
    if verdict is Verdict.PASS and belief.flaw:
        verdict, cause, reason = Verdict.REVIEW, "detector", belief.flaw
    measures = {
        "vacancy_percent": Measure(findings["vacancy_percent"], high=settings.limits.max_vacancy_percent),
        "scan_s": Measure(findings["scan_s"]),
    }
    misfit = belief.strangeness / settings.limits.max_unfamiliar_probability
    doubt = float(np.clip(2 * (1 - max(_chances(belief, settings))), 0, 1))
    return Outcome(verdict, reason, cause, findings, measures, misfit, doubt, record.evidence())


def _verdict(belief: Belief, settings: Settings) -> Verdict:
    good, bad = _chances(belief, settings)
    if belief.points < MIN_POINTS or belief.strangeness > 1 / 2:
        return Verdict.REVIEW
    if good / (1 + belief.suspicion) >= settings.limits.pass_certainty and _looks_familiar(belief, settings):
        return Verdict.PASS
    return Verdict.FAIL if bad >= settings.limits.fail_certainty else Verdict.REVIEW


def _chances(belief: Belief, settings: Settings) -> tuple[float, float]:
    """That the sample is within the limit, and that it is over."""
    probabilities, over = belief.probabilities, settings.over_limit
    return float(probabilities @ ~over), float(probabilities @ over)


def _looks_familiar(belief: Belief, settings: Settings) -> bool:
    return belief.strangeness <= settings.limits.max_unfamiliar_probability


def _explain(verdict: Verdict, belief: Belief, settings: Settings) -> tuple[str, str]:
    """The cause and the reason."""
    limit = settings.limits.max_vacancy_percent
    if verdict is Verdict.FAIL:
        level = settings.levels_percent[(belief.probabilities * settings.over_limit).argmax()]
        return "vacancies", f"{level:g} % of the rods are missing, and the limit is {limit:g} %"
    if belief.points < MIN_POINTS:
        return "unsure", "too few of the scan's points lie where this model needs them"
    if not _looks_familiar(belief, settings):
        return "unfamiliar", (
            f"the sample is {100 * belief.strangeness:.0f} % likely to be unfamiliar to the model: "
            "look for clustered vacancies, other rods or a change in the laser's power"
        )
    good, bad = _chances(belief, settings)
    if good >= settings.limits.pass_certainty:
        return "unsure", (
            f"after {belief.points} points the sample looks good, but a bad one with shorter rods or less "
            "light is not ruled out"
        )
    return "unsure", (
        f"after {belief.points} points the sample is {100 * good:.2f} % likely to be good and "
        f"{100 * bad:.2f} % to be over the limit, which is too unsure for a verdict"
    )
