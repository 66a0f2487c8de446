"""What a reader must know before trusting the figures."""

from collections.abc import Iterator, Mapping
from typing import Any

from fabinspect_training.provenance import file_sha256
from fabinspect_training.qualification.intervals import (
    CONFIDENCE,
    MIN_WAFERS,
    exact_interval,
    trials_to_claim,
)
from fabinspect_training.qualification.trial import Trial

ENOUGH_WAFERS = 20
CLAIMS = {"wrong_pass_rate": (0.1, "wrong passes", "bad"), "false_alarm_rate": (0.01, "false alarms", "good")}


def trained_on(trial: Trial) -> list[bool]:
    known = set(trial.model.bundle.manifest.provenance.sample_sha256)
    return [bool(known) and file_sha256(sample.file) in known for sample, _ in trial.cases]


def cautions(trial: Trial, figures: Mapping[str, Any], seen: int) -> Iterator[str]:
    count, wafers = len(trial.cases), len(trial.wafers)
    if seen:
        yield f"The model was trained on {seen} of these {count} files, so the figures flatter it."
    if unanswered := list(trial.assessment.errors).count(None):
        yield f"{unanswered} of {count} measurements got no answer that could be held against their labels."
    if wafers < ENOUGH_WAFERS:
        effect = "only rates have intervals" if wafers < MIN_WAFERS else "the intervals may be too narrow"
        yield f"Too little data: with {wafers} wafers {effect}. Use {ENOUGH_WAFERS} or more."
    for name, (rate, events, samples) in CLAIMS.items():
        share, needed = figures[name], trials_to_claim(rate)
        if share.trials < needed:
            _, bound = exact_interval(share, 1 - CONFIDENCE)
            shown = f" With {share.trials}, it is only shown to be under {bound:.0%}." if bound < 1 else ""
            yield (
                f"Too little data to claim a rate of {events} under {rate:.0%}: at {CONFIDENCE:.0%} "
                f"confidence that takes {needed} {samples} samples with none.{shown}"
            )
