"""The die-to-die model: a scale space in ONNX, and thresholds from the user's pairs."""

from collections.abc import Sequence
from statistics import median

import numpy as np

from fabinspect.inspectors.frames.pairs.scoring import REACH_PX, SCALES_PX
from fabinspect.inspectors.frames.pairs.search import PairInspector
from fabinspect.inspectors.frames.settings import DieToDie, Settings
from fabinspect.inspectors.frames.simulator.dies import random_pair
from fabinspect.inspectors.frames.thresholds import Tail
from fabinspect_training.draft import Draft, Graph
from fabinspect_training.export import from_text
from fabinspect_training.frames import card, noise
from fabinspect_training.frames.calibration import Prior, calibrate, fit_tail
from fabinspect_training.frames.recipe import FramesRecipe
from fabinspect_training.labels import Sample

# Rough edges give heavier tails than Gaussian noise, and the roughest pairs a heavier one still, which
# the safety factor covers. Nothing else carries over between modalities.
PRIOR = Prior(Tail(start=1, per_megapixel=1, scale=1, power=1, safety=3), peaks=2, least_peaks=12)
HEADROOM = 2  # times the typical pair's sensitivity, beyond which a pair is too noisy to pass
BLOCK_PX = 16


def build_pairs(recipe: FramesRecipe, samples: Sequence[Sample]) -> Draft:
    detector, graph = DieToDie(**recipe.comparison.model_dump(exclude={"must_see"})), _scale_space()
    probe = PairInspector(noise.probing(detector), detector, graph.network())
    if samples:
        tail, noises, notes = calibrate(probe, None, samples, recipe.limits, PRIOR)
        source = f"{len(noises)} of the user's pairs"
    else:
        rngs = np.random.default_rng(recipe.seed).spawn(recipe.effort.clean_samples)
        noises = noise.simulated(probe, lambda rng: [random_pair(rng)[0]], rngs)
        tail, source = fit_tail(noises, recipe.limits, PRIOR), "simulated SEM pairs"
        notes = ["Thresholds do not carry over between imaging tools: build with --data from your own pairs."]
    faintest = [
        each.findings["sensitivity"] / each.findings["certain_score"]
        for each in noises
        if each.findings["sensitivity"]
    ]
    usual = (
        max(HEADROOM * median(faintest), max(faintest)) * tail.certain(recipe.limits, 1) if faintest else 1
    )
    detector = detector.model_copy(update={"must_see": recipe.comparison.must_see or usual})
    settings = Settings(limits=recipe.limits, tail=tail, detector=detector)
    return Draft(settings, {"model": graph}, card.describe_pairs(settings, source), notes=notes)


def _scale_space() -> Graph:
    """Separable Gaussians. Each output channel is one pixel of a block, which fills the runtime's vectors."""
    offsets = np.arange(-REACH_PX, REACH_PX + BLOCK_PX) - np.arange(BLOCK_PX)[:, None]
    gaussians = np.exp(-((offsets / np.array(SCALES_PX)[:, None, None]) ** 2) / 2) * (
        abs(offsets) <= REACH_PX
    )
    gaussians = np.vstack([*gaussians / gaussians.sum(axis=2, keepdims=True)]).astype(np.float32)
    scales, start, end = len(SCALES_PX), REACH_PX, REACH_PX + BLOCK_PX - 1
    shapes = {
        "by_place": [2 * scales, BLOCK_PX, 0, 0],
        "whole_rows": [0, 0, 1, -1],
        "by_scale": [2, scales, -1, 0],
        "origin": [0, 0],
        "axes": [2, 3],
    }
    return from_text(
        f"""scale_space (float[2,1,H,W] images) => (float[2,{scales},H,W] blurred) {{
            a = Conv <pads = [0, {start}, 0, {end}], strides = [1, {BLOCK_PX}]> (images, across)
            b = Reshape(a, by_place)
            c = Transpose <perm = [0, 2, 3, 1]> (b)
            rows = Reshape(c, whole_rows)
            d = Transpose <perm = [0, 2, 1, 3]> (rows)
            wide = Reshape(d, by_scale)
            e = Conv <pads = [{start}, 0, {end}, 0], strides = [{BLOCK_PX}, 1], group = {scales}> (wide, down)
            f = Reshape(e, by_place)
            g = Transpose <perm = [0, 2, 1, 3]> (f)
            padded = Reshape(g, by_scale)
            size = Shape <start = 2> (images)
            blurred = Slice(padded, origin, size, axes)
        }}""",
        {"down": gaussians[:, None, :, None], "across": gaussians[:, None, None, :]}
        | {name: np.array(shape, np.int64) for name, shape in shapes.items()},
        [np.eye(12, dtype=np.float32)[None, None].repeat(2, axis=0)],
    )
