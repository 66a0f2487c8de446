"""A model's figures on simulated samples; for scans, beside those of the paper's method."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from statistics import mean
from typing import Any

import numpy as np

from fabinspect.bundle import Bundle
from fabinspect.errors import InputError
from fabinspect.inspection import Inspector, Outcome, drive, replay
from fabinspect.inspectors.frames.inspector import load
from fabinspect.inspectors.frames.labels import reach_px
from fabinspect.inspectors.frames.paper.search import PaperInspector
from fabinspect.inspectors.frames.settings import DieToDie, MatchedScan, PaperScan, Settings
from fabinspect.inspectors.frames.simulator.dies import random_pair
from fabinspect.parallel import in_parallel
from fabinspect_training.frames.assess import score
from fabinspect_training.frames.noise import probing
from fabinspect_training.frames.paper.build import build_paper
from fabinspect_training.frames.recipe import Effort, FramesRecipe, Paper
from fabinspect_training.frames.trials import Size, Trial
from fabinspect_training.frames.truth import MarkedDefect, pair_up

Case = tuple[list[MarkedDefect], Outcome]

SIZES: tuple[Size, ...] = (("parallel", 32), ("parallel", 26), ("perpendicular", 46))
EACH_SIZE = 12  # bridges in one scan
PARTICLES, SEAMS = 20, 3  # in a cluttered scan
FAULTS = (
    *(("defocus_nm", nm) for nm in (0, 250, 400, 800, 1500, 10_000)),
    ("numerical_aperture", 0.6),
    ("electrons", 200),
)
FAULT_ROWS = 256  # of those scans' frames: fewer leave less roughness to tell the tool's state by
# The best of the variants on other scans than these: see docs/methods/frames.md.
PAPER_AT_ITS_BEST = Paper(library="scale", eigenvalue_power=0, rule="calibrated")


def compare(bundle: Bundle, scans: int, samples: int, seed: int, *, with_paper: bool) -> Iterator[str]:
    """Lines of a report, as each figure is measured."""
    settings, ours = bundle.settings(Settings), load(bundle)
    if isinstance(detector := settings.detector, DieToDie):
        yield from _pair_verdicts(ours, samples, seed)
        return
    if isinstance(detector, PaperScan):
        raise InputError(f"{bundle.manifest.name} is the paper's method: name a model to compare with it")
    reach, rate = reach_px(detector.tool), settings.limits.false_alarms_per_megapixel

    def trials(group: int, count: int, **contents: Any) -> list[Trial]:
        return [Trial(detector.tool, (seed, group, index), **contents) for index in range(count)]

    bridged = trials(0, scans, bridges=SIZES * EACH_SIZE)
    yield from _capture("Matched filter", run(ours, bridged), reach)
    if with_paper:
        paper = run(paper_inspector(detector, PAPER_AT_ITS_BEST), bridged)
        yield from _capture("The paper at its best", at_rate(paper, rate, reach), reach)

    clean = run(ours, trials(1, samples))
    false_alarms = score(clean, reach).figures["false_alarms_per_megapixel"]
    yield f"Clean scans: {_verdicts(clean)}; {false_alarms:.2f} false alarms a megapixel"
    yield f"With one 32 nm parallel bridge: {_verdicts(run(ours, trials(2, samples, bridges=SIZES[:1])))}"

    cluttered = run(ours, trials(3, scans, bridges=SIZES * 2, particles=PARTICLES, seams=SEAMS))
    false = [len(pair_up(labels, _bridges(outcome), reach)[1]) for labels, outcome in cluttered]
    found = [each for labels, outcome in cluttered for each in pair_up(labels, _bridges(outcome), reach)[0]]
    yield (
        f"With {PARTICLES} particles and {SEAMS} seams: {mean(false):.1f} false bridges a scan, at most "
        f"{max(false)}; {len(found) - found.count(None)} of {len(found)} true bridges named as bridges"
    )
    for group, (key, value) in enumerate(FAULTS, 4):
        cases = run(
            ours, trials(group, scans, bridges=SIZES[:1], fault={key: value, "height_px": FAULT_ROWS})
        )
        yield f"With one 32 nm parallel bridge and {key} = {value}: {_verdicts(cases)}"


def _pair_verdicts(inspector: Inspector, count: int, seed: int) -> Iterator[str]:
    def verdict(spots: int, index: int) -> Case:
        pair, _ = random_pair(np.random.default_rng((seed, spots, index)), defects=spots)
        return [], Outcome(drive(inspector, replay([pair])).verdict)

    for spots, what in enumerate(("Clean pairs", "With one spot")):
        yield f"{what}: {_verdicts(in_parallel(partial(verdict, spots), range(count), 'Inspecting pairs'))}"


def paper_inspector(like: MatchedScan, paper: Paper) -> PaperInspector:
    """It lists every peak, for `at_rate` to choose from."""
    tool = like.tool
    recipe = FramesRecipe(
        kind="frames",
        mode="scan",
        method="paper",
        optics=tool.optics,
        scan=tool.scan,
        paper=paper,
        effort=Effort(clean_samples=2),
    )
    draft = build_paper(recipe, [])
    detector = PaperScan.model_validate(draft.settings.model_dump()["detector"])
    return PaperInspector(probing(detector), detector, draft.graphs["model"].network(), draft.arrays)


def run(inspector: Inspector, trials: Sequence[Trial]) -> list[Case]:
    return in_parallel(partial(_case, inspector), trials, "Inspecting simulated scans")


def at_rate(cases: Sequence[Case], per_megapixel: float, reach: float) -> list[Case]:
    """Keep what scores over the threshold that gives exactly this rate on these very scans."""
    false = [pair_up(labels, outcome.findings["defects"], reach)[1] for labels, outcome in cases]
    scores = sorted((each["score"] for findings in false for each in findings), reverse=True)
    allowed = round(per_megapixel * sum(outcome.findings["area_px"] for _, outcome in cases) / 1e6)
    threshold = scores[allowed] if len(scores) > allowed else 0

    def kept(outcome: Outcome) -> Outcome:
        defects = [each for each in outcome.findings["defects"] if each["score"] > threshold]
        return replace(outcome, findings={**outcome.findings, "defects": defects})

    return [(labels, kept(outcome)) for labels, outcome in cases]


def _case(inspector: Inspector, trial: Trial) -> Case:
    labels, frames = trial.run()
    return labels, replace(drive(inspector, replay(frames)), evidence={})


def _capture(method: str, cases: Sequence[Case], reach: float) -> Iterator[str]:
    figures = score(cases, reach).figures
    yield (
        f"{method}: {figures['false_alarms_per_megapixel']:.2f} false alarms a megapixel, "
        f"width RMSE {figures['width_rmse_nm'] or math.nan:.1f} nm"
    )
    for shape, width_nm in SIZES:
        size = (f"{shape}_bridge", width_nm)
        some = [([each for each in labels if each[2:] == size], outcome) for labels, outcome in cases]
        figures = score(some, reach).figures
        (hits, trials), named = figures["capture"], figures["confusion"][size[0]].get(size[0], 0)
        yield (
            f"  {shape} {width_nm} nm: {hits} of {trials} found ({hits / trials:.1%}), {named} in the right "
            f"class, width RMSE {figures['width_rmse_nm'] or math.nan:.1f} nm"
        )


def _verdicts(cases: Sequence[Case]) -> str:
    counts = Counter(outcome.verdict for _, outcome in cases)
    return ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())


def _bridges(outcome: Outcome) -> list[Any]:
    return [each for each in outcome.findings.get("defects", []) if each["class"].endswith("_bridge")]
