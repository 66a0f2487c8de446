"""Holding wafers out, so that neither model has seen what they are compared on."""

import hashlib
import math
from collections.abc import Sequence

from fabinspect.bundle import Bundle
from fabinspect_training.labels import Sample
from fabinspect_training.provenance import file_sha256
from fabinspect_training.qualification.intervals import MIN_WAFERS


def split(samples: Sequence[Sample], incumbent: Bundle, share: float) -> tuple[list[Sample], list[Sample]]:
    """What to train on, and what to hold out. Wafers are drawn by their names' hashes, so that
    much the same ones stay out as more labels arrive."""
    known = set(incumbent.manifest.provenance.sample_sha256)
    wafers = {_wafer(sample) for sample in samples}
    unseen = wafers - {_wafer(sample) for sample in samples if file_sha256(sample.file) in known}
    drawn = sorted(unseen, key=lambda wafer: hashlib.sha256(wafer.encode()).digest())
    held_out = set(drawn[: max(MIN_WAFERS, math.ceil(share * len(wafers)))])
    return (
        [sample for sample in samples if _wafer(sample) not in held_out],
        [sample for sample in samples if _wafer(sample) in held_out],
    )


def _wafer(sample: Sample) -> str:
    """Unlike a path, it is the same in every export."""
    return sample.group if sample.wafer else sample.file.name
