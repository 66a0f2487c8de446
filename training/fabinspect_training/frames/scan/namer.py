"""Training the second stage on the peaks of simulated scans with bridges, dust and seams."""

import warnings
from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.random import Generator
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from fabinspect.arrays import Array
from fabinspect.errors import InputError
from fabinspect.inspectors.frames.scan.condition import Gauge
from fabinspect.inspectors.frames.scan.matching import Match, Peaks
from fabinspect.inspectors.frames.scan.naming import BRIDGE, ECHO, NAMES, describe
from fabinspect.inspectors.frames.scan.window import Window
from fabinspect.inspectors.frames.simulator.wafer import Bridge, Feature, Particle, Seam
from fabinspect.parallel import in_parallel
from fabinspect_training.draft import Graph
from fabinspect_training.export import from_text
from fabinspect_training.frames.recipe import FramesRecipe
from fabinspect_training.frames.scan.scenes import cluttered_scene, coarse_tool

LEAST_SCORE = 4
HIT_CELLS = 2
SEAM_CELLS = 4
BURIED = 1.3  # times a bridge's own score
MOST_OF_A_CLASS = 20  # peaks from one scan, where a single seam would give hundreds
CROWD_CELLS = 10
UNNAMED = -1  # plain noise, which no name fits
HIDDEN = (64, 32)
EPOCHS = 30
WEIGHT_DECAY = 0.1


def train(recipe: FramesRecipe, gauge: Gauge, rng: Generator) -> Graph:
    work = partial(_examples, recipe, gauge)
    examples = in_parallel(work, rng.spawn(recipe.effort.cluttered_scans), "Simulating dust and seams")
    if not any(examples):
        raise InputError("no simulated scan shows anything: check [optics], [scan] and [pattern]")
    features, names = (np.concatenate(part) for part in zip(*filter(None, examples), strict=True))
    mean, sigma = features.mean(axis=0), features.std(axis=0) + 1e-6
    network = MLPClassifier(HIDDEN, alpha=WEIGHT_DECAY, max_iter=EPOCHS, random_state=rng.integers(2**31))
    # One row of each name keeps the outputs in place, however few examples a small build has.
    inputs = np.vstack([(features - mean) / sigma, np.zeros((len(NAMES), len(mean)), np.float32)])
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit(inputs, [*names, *range(len(NAMES))])
    weights = {"mean": mean, "sigma": sigma}
    for layer, (matrix, bias) in enumerate(zip(network.coefs_, network.intercepts_, strict=True)):
        weights |= {f"w{layer}": matrix, f"b{layer}": bias}
    return from_text(
        f"""namer (float[N,{len(mean)}] features) => (float[N,{len(NAMES)}] logits) {{
            centred = Sub(features, mean)
            x0 = Div(centred, sigma)
            y0 = Gemm(x0, w0, b0)
            x1 = Relu(y0)
            y1 = Gemm(x1, w1, b1)
            x2 = Relu(y1)
            logits = Gemm(x2, w2, b2)
        }}""",
        {name: value.astype(np.float32) for name, value in weights.items()},
        [features[:4]],
    )


def _examples(recipe: FramesRecipe, gauge: Gauge, rng: Generator) -> tuple[Array, Array] | None:
    scene, window = cluttered_scene(recipe, rng), Window(coarse_tool(recipe))
    try:
        for frame in scene.frames(rng):
            window.add(frame)
        match = Match(window.mosaic(), gauge)
    except InputError:  # such as glare that saturates a small frame, which inspection refuses too
        return None
    peaks = match.peaks(LEAST_SCORE)
    if not len(peaks.score):
        return None
    features, possible = describe(match, peaks, recipe.bridges)
    names = _true_names(match, peaks, scene.features, scene.microscope.optics.pixel_nm)
    names[~possible[np.arange(len(names)), names]] = UNNAMED
    # Within a class, peaks with few neighbours are the rare and hard ones.
    crowd = np.sum(np.hypot(*(np.subtract.outer(at, at) for at in peaks.cells)) < CROWD_CELLS, axis=1)
    order = np.argsort(rng.random(len(names)) * crowd)
    kept = np.concatenate([order[names[order] == name][:MOST_OF_A_CLASS] for name in range(len(NAMES))])
    return features[kept], names[kept]


def _true_names(match: Match, peaks: Peaks, features: Sequence[Feature], cell_nm: float) -> Array:
    """A bridge or a particle owns its strongest peak, and a seam all along it. The rest are echoes."""
    x, y = match.mosaic.to_px(peaks.down, peaks.right, binning=1)
    names = np.full(len(x), ECHO)
    for feature in features:
        distance = np.hypot(np.subtract.outer(x, feature.x_px), np.subtract.outer(y, feature.y_px))
        if isinstance(feature, Seam):
            names[distance.min(axis=1) < SEAM_CELLS] = NAMES.index("seam")
            continue
        radius = feature.diameter_nm / 2 / cell_nm if isinstance(feature, Particle) else 0
        near = distance < HIT_CELLS + radius
        if isinstance(feature, Bridge):  # one that is buried under dust does not own the dust's fringe
            sigma_nm = match.sigma_nm[peaks.cells[1], int(feature.shape == "perpendicular")]
            near &= peaks.score < BURIED * feature.width_nm / sigma_nm + LEAST_SCORE
        if near.any():
            name = BRIDGE if isinstance(feature, Bridge) else NAMES.index("particle")
            names[np.argmax(peaks.score * near)] = name
    return names
