"""The die-to-die model: a scale space in ONNX, and thresholds from the user's pairs."""

from collections.abc import Sequence

import numpy as np

from fabinspect.inspectors.frames.pairs.difference import REACH_PX, SCALES_PX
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

# Rough edges give heavier tails than Gaussian noise. Nothing else carries over between modalities.
PRIOR = Prior(Tail(start=1, per_megapixel=1, scale=1, power=1), peaks=2, least_peaks=12)


def build_pairs(recipe: FramesRecipe, samples: Sequence[Sample]) -> Draft:
    detector, graph = DieToDie(**recipe.comparison.model_dump()), _scale_space()
    probe = PairInspector(noise.probing(detector), detector, graph.network())
    if samples:
        tail, noises, notes = calibrate(probe, None, samples, recipe.limits, PRIOR)
        source = f"{len(noises)} of the user's pairs"
    else:
        rngs = np.random.default_rng(recipe.seed).spawn(recipe.effort.clean_samples)
        noises = noise.simulated(probe, lambda rng: [random_pair(rng)[0]], rngs)
        tail, source = fit_tail(noises, recipe.limits, PRIOR), "simulated SEM pairs"
        notes = ["Thresholds do not carry over between imaging tools: build with --data from your own pairs."]
    settings = Settings(limits=recipe.limits, tail=tail, detector=detector)
    return Draft(settings, {"model": graph}, card.describe_pairs(settings, source), notes=notes)


def _scale_space() -> Graph:
    gaussians = np.exp(-(np.outer(1 / np.array(SCALES_PX), np.arange(-REACH_PX, REACH_PX + 1)) ** 2) / 2)
    gaussians = (gaussians / gaussians.sum(axis=1, keepdims=True)).astype(np.float32)
    scales, pad = len(SCALES_PX), REACH_PX
    return from_text(
        f"""scale_space (float[2,1,H,W] images) => (float[2,{scales},H,W] blurred) {{
            tall = Conv <pads = [{pad}, 0, {pad}, 0]> (images, down)
            blurred = Conv <pads = [0, {pad}, 0, {pad}], group = {scales}> (tall, across)
        }}""",
        {"down": gaussians[:, None, :, None], "across": gaussians[:, None, None, :]},
        [np.eye(12, dtype=np.float32)[None, None].repeat(2, axis=0)],
    )
