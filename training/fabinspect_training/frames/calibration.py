"""Fitting how often clean wafer scores high, with the very inspector that will be shipped."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray

from fabinspect.bundle.network import Network
from fabinspect.errors import InputError
from fabinspect.inspection import Inspector, Outcome, Verdict, drive, replay
from fabinspect.inspectors.frames.files import read_pair, read_scan
from fabinspect.inspectors.frames.labels import reach_px
from fabinspect.inspectors.frames.reading import Frame
from fabinspect.inspectors.frames.settings import DieToDie, MatchedScan, PaperScan, Settings
from fabinspect.inspectors.frames.thresholds import Limits, Tail
from fabinspect.progress import track
from fabinspect_training.draft import Graph
from fabinspect_training.frames.truth import labels_of, pair_up
from fabinspect_training.labels import Sample

Item = TypeVar("Item")
Result = TypeVar("Result")

PROBE_SCORE = 2.7  # low enough that a small sample has peaks to count
FITTED_PEAKS = 2  # times as many as would be listed
OUTLIER_SCALES = 4  # an excess beyond this may be a defect that nobody labelled
ABOVE_CLEAN = 1.02
CONFIDENCE = 0.95


class Runner:
    """An ONNX graph that can be sent to a worker."""

    def __init__(self, model: bytes) -> None:
        self._model = model

    @classmethod
    def of(cls, graph: Graph) -> "Runner":
        return cls(graph.model.SerializeToString())

    def __getstate__(self) -> dict[str, bytes]:
        return {"_model": self._model}

    @cached_property
    def _network(self) -> Network:
        return Network(self._model, "cpu")

    def __call__(self, *inputs: NDArray[Any]) -> list[NDArray[Any]]:
        return self._network(*inputs)


@dataclass(frozen=True)
class Noise:
    """The peaks of one sample that no label accounts for."""

    scores: list[float]
    megapixels: float
    is_clean: bool = True
    sensitivity_nm: float = 0  # of a scan, for each unit of score


def probing(detector: MatchedScan | PaperScan | DieToDie) -> Settings:
    """Settings that list every peak and fail nothing."""
    tail = Tail(start=PROBE_SCORE, per_megapixel=1e-9, scale=1, power=1, least_certain=1e9)
    return Settings(limits=Limits(), tail=tail, detector=detector)


def in_parallel(work: Callable[[Item], Result], items: Sequence[Item], description: str) -> list[Result]:
    results = Parallel(return_as="generator")(delayed(work)(item) for item in items)
    return list(track(results, description, total=len(items)))


def frames_of(sample: Sample, *, paired: bool) -> Iterator[Frame]:
    if not paired:
        yield from read_scan(sample.file)
    elif reference := sample.path("reference"):
        yield read_pair(sample.file, reference)
    else:
        raise InputError("reference is empty, and must name the image of a good die")


def simulated_noise(inspector: Inspector, frames: Iterable[Frame], binning: int = 1) -> Noise | None:
    outcome = drive(inspector, replay(frames))
    return _noise(outcome, outcome.findings["defects"], binning) if outcome.verdict is Verdict.PASS else None


def measured_noise(inspector: Any, samples: Sequence[Sample]) -> tuple[list[Noise], list[str]]:
    """Of each sample that the inspector vouches for, and a note on each that it does not."""
    detector = inspector.settings.detector
    labels = [labels_of(sample) for sample in samples]
    paired = isinstance(detector, DieToDie)
    outcomes = in_parallel(
        lambda sample: drive(inspector, replay(frames_of(sample, paired=paired))), samples, "Reading samples"
    )
    noises, notes = [], []
    for sample, labelled, outcome in zip(samples, labels, outcomes, strict=True):
        if outcome.verdict is Verdict.INVALID:
            raise InputError(f"{sample.where}: {outcome.reason}")
        if outcome.verdict is Verdict.REVIEW:
            notes.append(f"Left out {sample.file.name}: {outcome.reason}.")
            continue
        # A defect's own fringes are no noise, so more is cleared around a label than would count as a hit.
        false = pair_up(labelled, outcome.findings["defects"], 2 * reach_px(detector))[1]
        noises.append(_noise(outcome, false, is_clean=not labelled))
    if not noises:
        raise InputError(f"none of the samples can be used. {notes[0]}")
    return noises, notes


def _noise(outcome: Outcome, false: Sequence[Any], binning: int = 1, *, is_clean: bool = True) -> Noise:
    findings = outcome.findings
    sensitivity_nm = findings.get("sensitivity_nm", 0) / findings["certain_score"]
    megapixels = findings["area_px"] * binning**2 / 1e6
    return Noise([each["score"] for each in false], megapixels, is_clean, sensitivity_nm)


def fit_tail(
    noises: Sequence[Noise], limits: Limits, prior: Tail, prior_peaks: int, least_peaks: int
) -> Tail:
    """Peaks over a threshold, with the scale drawn towards the prior's as if by `prior_peaks` peaks."""
    megapixels = sum(noise.megapixels for noise in noises)
    scores = np.sort(np.concatenate([noise.scores for noise in noises]))[::-1]
    wanted = max(least_peaks, round(FITTED_PEAKS * limits.false_alarms_per_megapixel * megapixels))
    start = float(scores[wanted]) if len(scores) > wanted else PROBE_SCORE
    excess = scores[:wanted] ** prior.power - start**prior.power
    if len(excess):
        excess = np.minimum(excess, OUTLIER_SCALES * np.median(excess) / math.log(2))
    scale = (excess.sum() + prior_peaks * prior.scale) / (len(excess) + prior_peaks)
    fitted = {"start": start, "per_megapixel": max(len(excess), 1) / megapixels, "scale": float(scale)}
    return prior.model_copy(update=fitted)


def held_to_clean(tail: Tail, noises: Sequence[Noise], limits: Limits) -> tuple[Tail, list[str]]:
    """With too few clean samples to show the false-fail rate, none of them may fail; and the user is told."""
    clean = [noise for noise in noises if noise.is_clean]
    needed = math.ceil(math.log(1 - CONFIDENCE) / math.log1p(-limits.false_fail_rate))
    if len(clean) >= needed:
        return tail, []
    note = (
        f"Too few samples for this rate: showing a false-fail rate of {limits.false_fail_rate:g} takes "
        f"{needed} clean samples, and the data has {len(clean)}. The threshold for `certain` is "
        f"extrapolated, with an exponential tail in score^{tail.power:g}, from the peaks over "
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


def describe(settings: Settings, source: str) -> str:
    limits, tail = settings.limits, settings.tail
    return (
        f"Its thresholds come from {source}. It lists scores over {tail.listed(limits):.2f}, for "
        f"{limits.false_alarms_per_megapixel:g} false alarms a megapixel. One megapixel fails at "
        f"{tail.certain(limits, 1):.2f}, for a false-fail rate of {limits.false_fail_rate:g}."
    )
