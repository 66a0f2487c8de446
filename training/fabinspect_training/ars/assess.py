"""ARS outcomes against their labels."""

from collections.abc import Sequence

from fabinspect.bundle import Bundle
from fabinspect.inspection import Verdict
from fabinspect.inspectors.ars.settings import Settings
from fabinspect_training.ars.learning.examples import level_of
from fabinspect_training.trainers import Assessment, Case, Share

UNSCORED = (Verdict.INVALID, Verdict.INCOMPLETE)


def assess(bundle: Bundle, cases: Sequence[Case]) -> Assessment:
    settings = bundle.settings(Settings)
    labels, outcomes = [level_of(case.sample) for case in cases], [case.outcome for case in cases]
    truths = [dict(settings.merged_percent).get(label, label) for label in labels]
    answers = [None if o.verdict in UNSCORED else o.findings.get("vacancy_percent") for o in outcomes]
    pairs = list(zip(truths, answers, strict=True))
    over = [label > settings.limits.max_vacancy_percent for label in labels]
    judged = [(is_over, outcome.verdict) for is_over, outcome in zip(over, outcomes, strict=True)]
    right = [truth == answer for truth, answer in pairs]
    right_verdict = [verdict is (Verdict.FAIL if is_over else Verdict.PASS) for is_over, verdict in judged]
    scans = [o.findings for o, answer in zip(outcomes, answers, strict=True) if answer is not None]
    figures = {
        "accuracy": _share(right),
        "right_level_and_verdict": _share([a and b for a, b in zip(right, right_verdict, strict=True)]),
        "capture_rate": _share([verdict is not Verdict.PASS for is_over, verdict in judged if is_over]),
        "false_fail_rate": _share([verdict is Verdict.FAIL for is_over, verdict in judged if not is_over]),
        "mean_points": sum(scan["points"] for scan in scans) / len(scans) if scans else None,
        "mean_scan_s": sum(scan["scan_s"] for scan in scans) / len(scans) if scans else None,
        "confusion": {
            f"{truth:g}": {f"{level:g}": pairs.count((truth, level)) for level in settings.levels_percent}
            for truth in sorted(set(truths))
        },
    }
    errors = [None if answer is None else abs(answer - truth) for truth, answer in pairs]
    return Assessment(figures, errors, "level_error_percent", over)


def _share(hits: Sequence[bool]) -> Share:
    return Share(sum(hits), len(hits))
