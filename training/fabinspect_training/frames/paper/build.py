"""A bundle that inspects as Purandare et al. (2019) do."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.random import Generator

from fabinspect.arrays import Array
from fabinspect.bundle.network import Network
from fabinspect.errors import InputError
from fabinspect.inspectors.frames.files import read_scan
from fabinspect.inspectors.frames.paper.distance import stride_px
from fabinspect.inspectors.frames.paper.search import PaperInspector, Stitcher
from fabinspect.inspectors.frames.reading import Frame
from fabinspect.inspectors.frames.settings import Library, PaperScan, Settings
from fabinspect.inspectors.frames.simulator.microscope import Microscope
from fabinspect.inspectors.frames.simulator.wafer import Bridge
from fabinspect.inspectors.frames.thresholds import Tail
from fabinspect_training.draft import Draft
from fabinspect_training.export import from_text
from fabinspect_training.frames import noise
from fabinspect_training.frames.calibration import Prior, calibrate, fit_tail
from fabinspect_training.frames.paper.learning import learn_weights
from fabinspect_training.frames.paper.library import Seed
from fabinspect_training.frames.recipe import FramesRecipe
from fabinspect_training.frames.truth import MarkedDefect, marks_of
from fabinspect_training.labels import Sample

MAJORITY = Tail(start=0.5, per_megapixel=1e-12, scale=1, power=1)  # the paper's rule knows no rates
PRIOR = Prior(Tail(start=1, per_megapixel=1, scale=2, power=2), peaks=5, least_peaks=20)
SCAN_PERIODS = (14, 36)  # a simulated frame's height and width, in the finest period that the lens passes
SAMPLES_A_SCAN = 5  # this method is slow, so it simulates fewer clean scans than the effort asks


def build_paper(recipe: FramesRecipe, samples: Sequence[Sample]) -> Draft:
    paper, rng = recipe.paper, np.random.default_rng(recipe.seed)
    graph = from_text(
        "project (float[1,1,H,W] image, float[K,1,R,C] vectors) => (float[1,K,Y,X] weights)"
        "{ weights = Conv(image, vectors) }",
        {},
        [np.eye(n, dtype=np.float32)[None, None] for n in (5, 3)],
    )
    project = graph.network()
    w, teacher = _weights(recipe, samples, project, rng)
    libraries = [Library(shape=shape, width_nm=width) for shape in paper.shapes for width in paper.seeds_nm]
    arrays = {
        f"{index}/{part}": array
        for index, library in enumerate(libraries)
        for part, array in Seed(recipe, library).eigenspace(w)._asdict().items()
    }
    margin = paper.margin if paper.rule == "relative" else None
    detector = PaperScan(tool=recipe.tool, libraries=libraries, margin=margin)
    notes: Sequence[str]
    tail, notes = MAJORITY, ["The paper's rule is relative to the best block, so it fails most clean scans."]
    if margin is None:
        probe = PaperInspector(noise.probing(detector), detector, project, arrays)
        tail, notes = _calibrated(recipe, samples, probe, rng)
    card = (
        f"The method of Purandare et al. (2019), with {len(libraries)} libraries of {paper.trials} trials "
        f"and the {paper.rule} rule. Its weights w = ({w[0]:.3f}, {w[1]:.3f}) were learned from {teacher}."
    )
    settings = Settings(limits=recipe.limits, tail=tail, detector=detector)
    return Draft(settings, {"model": graph}, card, arrays, notes)


def _microscope(recipe: FramesRecipe) -> Microscope:
    tool = recipe.tool
    height_px, width_px = (round(periods / tool.optics.cutoff_per_px) for periods in SCAN_PERIODS)
    return Microscope(tool.optics, tool.scan.step_px, height_px, max(width_px, 5 * round(tool.scan.step_px)))


def _weights(
    recipe: FramesRecipe, samples: Sequence[Sample], project: Network, rng: Generator
) -> tuple[Array, str]:
    """Learned from the first labelled parallel bridge, or else from a simulated one."""
    seeds_nm = sorted(recipe.paper.seeds_nm)
    width_nm, microscope = seeds_nm[len(seeds_nm) // 2], _microscope(recipe)
    label, teacher = MarkedDefect(microscope.length_px / 2, microscope.height_px / 2), "a simulated bridge"
    bridge = Bridge(label.x_px, label.y_px, "parallel", width_nm)
    frames: Iterable[Frame] = microscope.scan(recipe.pattern, [bridge], rng)
    bridges = [
        (each, sample)
        for sample in samples
        for each in marks_of(sample, recipe.tool)
        if each.class_ == "parallel_bridge"
    ]
    if bridges:
        label, sample = bridges[0]
        frames, teacher = read_scan(sample.file), f"a bridge in {sample.file.name}"
        width_nm = min(seeds_nm, key=lambda seed: abs(seed - (label.width_nm or width_nm)))
    stitcher, stride = Stitcher(recipe.tool), stride_px(recipe.tool.optics)
    for frame in frames:
        stitcher.add(frame)
    image = stitcher.image()
    column, row = (round(px / stride) for px in stitcher.window.heading.to_scan(label.x_px, label.y_px))
    if not (0 <= row < image.shape[0] and 0 <= column < image.shape[1]):
        raise InputError(f"{teacher}, at x {label.x_px:g}, y {label.y_px:g} px, is outside its scan")
    wrong_nm = next((seed for seed in seeds_nm if seed != width_nm), width_nm + 10)
    right, wrong = (Seed(recipe, Library(shape="parallel", width_nm=each)) for each in (width_nm, wrong_nm))
    return learn_weights(right, wrong, image, (row, column), project, rng), teacher


def _calibrated(
    recipe: FramesRecipe, samples: Sequence[Sample], probe: PaperInspector, rng: Generator
) -> tuple[Tail, Sequence[str]]:
    if samples:
        tail, _, notes = calibrate(probe, recipe.tool, samples, recipe.limits, PRIOR)
        return tail, notes
    rngs = rng.spawn(recipe.effort.clean_samples // SAMPLES_A_SCAN + 1)
    noises = noise.simulated(probe, lambda each: _microscope(recipe).scan(recipe.pattern, [], each), rngs)
    return fit_tail(noises, recipe.limits, PRIOR), []
