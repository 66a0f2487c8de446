"""Fitting how often clean wafer scores high."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fabinspect.inspection import Inspector
from fabinspect.inspectors.frames.settings import Tool
from fabinspect.inspectors.frames.thresholds import Limits, Tail
from fabinspect_training.frames.noise import PROBE_SCORE, Noise, measured
from fabinspect_training.labels import Sample
from fabinspect_training.qualification.intervals import trials_to_claim

FITTED_PEAKS = 2  # times as many as would be listed
OUTLIER_SCALES = 4  # an excess beyond this may be a defect that nobody labelled
ABOVE_CLEAN = 1.02


class Prior(NamedTuple):
    tail: Tail
    peaks: int  # its scale counts for as many
    least_peaks: int  # to fit


class Calibration(NamedTuple):
    tail: Tail
    noises: list[Noise]
    notes: Sequence[str] = ()


def calibrate(
    probe: Inspector, tool: Tool | None, samples: Sequence[Sample], limits: Limits, prior: Prior
) -> Calibration:
    noises, left_out = measured(probe, tool, samples)
    tail, extrapolation = _held_to_clean(fit_tail(noises, limits, prior), noises, limits)
    return Calibration(tail, noises, left_out + extrapolation)


def fit_tail(noises: Sequence[Noise], limits: Limits, prior: Prior) -> Tail:
    """Peaks over a threshold, with the scale drawn towards the prior's."""
    megapixels = sum(noise.megapixels for noise in noises)
    scores = np.sort(np.concatenate([noise.scores for noise in noises]))[::-1]
    wanted = max(prior.least_peaks, round(FITTED_PEAKS * limits.false_alarms_per_megapixel * megapixels))
    start = float(scores[wanted]) if len(scores) > wanted else PROBE_SCORE
    excess = scores[:wanted] ** prior.tail.power - start**prior.tail.power
    if len(excess):
        excess = np.minimum(excess, OUTLIER_SCALES * np.median(excess) / math.log(2))
    scale = (excess.sum() + prior.peaks * prior.tail.scale) / (len(excess) + prior.peaks)
    fitted = {"start": start, "per_megapixel": max(len(excess), 1) / megapixels, "scale": float(scale)}
    return prior.tail.model_copy(update=fitted)


def _held_to_clean(tail: Tail, noises: Sequence[Noise], limits: Limits) -> tuple[Tail, list[str]]:
    """With too few clean samples to show the false-fail rate, none of them may fail; and the user is told."""
    clean = [noise for noise in noises if noise.is_clean]
    needed = trials_to_claim(limits.false_fail_rate)
    if len(clean) >= needed:
        return tail, []
    shape = "a Gaussian" if tail.power == 2 else "an exponential"
    note = (
        f"Too few samples for this rate: showing a false-fail rate of {limits.false_fail_rate:g} takes "
        f"{needed} clean samples, and the data has {len(clean)}. The threshold for `certain` is "
        f"extrapolated, with {shape} tail, from the peaks over "
        f"{tail.start:.2f} in {sum(noise.megapixels for noise in noises):.2f} megapixels "
        "away from labelled defects."
    )
    tops = sorted((max(noise.scores, default=0) for noise in clean), reverse=True)
    allowed = int(limits.false_fail_rate * len(clean))
    if not tops:
        return tail, [note]
    floor = ABOVE_CLEAN * tops[allowed]
    notes = [f"{note} It is kept above the clean samples, whose peaks reach {tops[allowed]:.2f}."]
    if floor > 1.5 * tail.certain(limits, max(noise.megapixels for noise in clean)):
        notes.append("That is far above the rest of the noise: a sample marked clean may hold a defect.")
    return tail.model_copy(update={"least_certain": floor}), notes
