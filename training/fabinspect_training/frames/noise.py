"""The false peaks of simulated or measured samples, by the very inspector that will be shipped."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from numpy.random import Generator

from fabinspect.errors import InputError
from fabinspect.inspection import Inspector, Verdict, drive, replay
from fabinspect.inspectors.frames.files import read_pair, read_scan
from fabinspect.inspectors.frames.labels import reach_px
from fabinspect.inspectors.frames.reading import Frame
from fabinspect.inspectors.frames.settings import DieToDie, MatchedScan, PaperScan, Settings, Tool
from fabinspect.inspectors.frames.thresholds import Limits, Tail
from fabinspect.parallel import in_parallel
from fabinspect_training.frames.truth import Finding, marks_of, pair_up
from fabinspect_training.labels import Sample

PROBE_SCORE = 2.7  # low enough that a small sample has peaks to count


@dataclass(frozen=True)
class Noise:
    """The peaks of one sample that no label accounts for."""

    scores: list[float]
    megapixels: float
    is_clean: bool = True
    findings: Mapping[str, Any] = field(default_factory=dict)  # all but its defects


def probing(detector: MatchedScan | PaperScan | DieToDie) -> Settings:
    """Settings that list every peak and fail nothing."""
    tail = Tail(start=PROBE_SCORE, per_megapixel=1e-9, scale=1, power=1, least_certain=1e9)
    return Settings(limits=Limits(), tail=tail, detector=detector)


def frames_of(sample: Sample, *, paired: bool) -> Iterator[Frame]:
    if not paired:
        yield from read_scan(sample.file)
    elif reference := sample.path("reference"):
        yield read_pair(sample.file, reference)
    else:
        raise InputError("reference is empty, and must name the image of a good die")


def simulated(
    probe: Inspector,
    frames: Callable[[Generator], Iterable[Frame]],
    rngs: Sequence[Generator],
    binning: int = 1,
) -> list[Noise]:
    """Of clean samples, each of whose pixels stands for `binning` a side."""

    def noise(rng: Generator) -> Noise | None:
        outcome = drive(probe, replay(frames(rng)))
        if outcome.verdict is not Verdict.PASS:
            return None
        return _noise(outcome.findings, outcome.findings["defects"], binning)

    if noises := list(filter(None, in_parallel(noise, rngs, "Simulating clean samples"))):
        return noises
    raise InputError("no simulated sample could be inspected: check the recipe")


def measured(probe: Inspector, tool: Tool | None, samples: Sequence[Sample]) -> tuple[list[Noise], list[str]]:
    """Of each sample that the probe vouches for, and a note on each that it does not."""
    outcomes = in_parallel(
        lambda sample: drive(probe, replay(frames_of(sample, paired=tool is None))),
        samples,
        "Reading samples",
    )
    noises, notes = [], []
    for sample, outcome in zip(samples, outcomes, strict=True):
        if outcome.verdict is Verdict.INVALID:
            raise InputError(f"{sample.where}: {outcome.reason}")
        if outcome.verdict is Verdict.REVIEW:
            notes.append(f"Left out {sample.file.name}: {outcome.reason}.")
            continue
        # A defect's own fringes are no noise, so more is cleared around a label than would count as a hit.
        marks = marks_of(sample, tool)
        false = pair_up(marks, outcome.findings["defects"], 2 * reach_px(tool))[1]
        noises.append(_noise(outcome.findings, false, is_clean=not marks))
    if not noises:
        raise InputError(f"none of the samples can be used. {notes[0]}")
    return noises, notes


def _noise(
    findings: Mapping[str, Any], false: Sequence[Finding], binning: int = 1, *, is_clean: bool = True
) -> Noise:
    megapixels = findings["area_px"] * binning**2 / 1e6
    return Noise([each["score"] for each in false], megapixels, is_clean, {**findings, "defects": []})
