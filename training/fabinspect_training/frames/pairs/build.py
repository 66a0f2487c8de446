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
from fabinspect_training.frames import calibration
from fabinspect_training.frames.recipe import FramesRecipe
from fabinspect_training.labels import Sample

LEAST_PEAKS = 12
# Rough edges give heavier tails than Gaussian noise. Nothing else carries over between modalities.
PRIOR = Tail(start=1, per_megapixel=1, scale=1, power=1)
PRIOR_PEAKS = 2


def build_pairs(recipe: FramesRecipe, samples: Sequence[Sample]) -> Draft:
    detector, graph = DieToDie(**recipe.comparison.model_dump()), _scale_space()
    probe = PairInspector(calibration.probing(detector), detector, calibration.Runner.of(graph))
    if samples:
        noises, notes = calibration.measured_noise(probe, samples)
        source = f"{len(noises)} of the user's pairs"
    else:
        simulated = calibration.in_parallel(
            lambda rng: calibration.simulated_noise(probe, [random_pair(rng)[0]]),
            np.random.default_rng(recipe.seed).spawn(recipe.effort.clean_samples),
            "Simulating clean pairs",
        )
        noises, source = [noise for noise in simulated if noise], "simulated SEM pairs"
        notes = ["Thresholds do not carry over between imaging tools: build with --data from your own pairs."]
    tail = calibration.fit_tail(noises, recipe.limits, PRIOR, PRIOR_PEAKS, LEAST_PEAKS)
    if samples:
        tail, extrapolation = calibration.held_to_clean(tail, noises, recipe.limits)
        notes += extrapolation
    settings = Settings(limits=recipe.limits, tail=tail, detector=detector)
    card = "Compares an image with a reference of a good die, and lists the spots where they differ."
    return Draft(
        settings, {"model": graph}, f"{card}\n\n{calibration.describe(settings, source)}", notes=notes
    )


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
