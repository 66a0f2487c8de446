"""Simulated scans for training, drawn widely around a recipe so that no one simulator is learned.

The camera's pixels are the cells here, which gives the same mosaic for a small part of the work.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from fabinspect.inspectors.frames.reading import Frame
from fabinspect.inspectors.frames.settings import Stepping, Tool
from fabinspect.inspectors.frames.simulator.microscope import Microscope
from fabinspect.inspectors.frames.simulator.wafer import (
    Bridge,
    Feature,
    Pattern,
    Shape,
    random_particle,
    random_seam,
)
from fabinspect_training.frames.recipe import FramesRecipe

SHAPES: tuple[Shape, ...] = ("parallel", "parallel", "parallel", "perpendicular", "perpendicular", "H")
PHASE_SIGMA = 0.12  # radians, from bridge to bridge
CELLED_SHARE = 0.15  # of scans have a pattern that the lens resolves in both directions


def coarse_tool(recipe: FramesRecipe) -> Tool:
    tool = recipe.tool
    step_px = tool.scan.step_px / tool.optics.binning
    return Tool(optics=tool.optics.binned(), scan=Stepping(step_px=step_px, needs_texture=False))


@dataclass(frozen=True)
class Scene:
    microscope: Microscope
    pattern: Pattern
    features: Sequence[Feature] = ()

    def frames(self, rng: Generator) -> Iterator[Frame]:
        return self.microscope.scan(self.pattern, self.features, rng)


def clean_scene(recipe: FramesRecipe, rng: Generator, heights: Sequence[int] = (96, 128, 192)) -> Scene:
    def factor(most: float) -> float:
        return float(most ** rng.uniform(-1, 1))

    tool, pixels = coarse_tool(recipe), recipe.tool.optics.binning**2
    optics, usual = tool.optics, Microscope(tool.optics)
    lens = {
        "defocus_nm": optics.defocus_nm + rng.normal(0, 0.06) * optics.wavelength_nm,
        "pupil_edge": optics.pupil_edge * factor(2.5),
        "numerical_aperture": min(optics.numerical_aperture * factor(1.02), 0.999),
    }
    microscope = Microscope(
        optics.model_copy(update=lens),
        tool.scan.step_px,
        height_px=int(rng.choice(heights)),
        width_px=int(max(rng.choice([128, 192]), 5 * tool.scan.step_px)),
        frames=int(rng.choice([5, 8, 12, 16, 16])),
        step_jitter=rng.uniform(0, 0.1),
        fixed_speckle=usual.fixed_speckle * factor(1.6),
        stray_share=rng.random(),
        frame_speckle=usual.frame_speckle * factor(2),
        pixel_gain=usual.pixel_gain / np.sqrt(pixels),
        electrons=usual.electrons * pixels * factor(3),
    )
    lines = {
        "roughness_nm": recipe.pattern.roughness_nm * factor(1.6),
        "grating_contrast": min(recipe.pattern.grating_contrast * factor(2), 1),
    }
    if not recipe.pattern.cell_height_nm and rng.random() < CELLED_SHARE:
        periods_nm = optics.wavelength_nm / optics.numerical_aperture * rng.uniform(1.5, 4, 2)
        lines |= dict(zip(("grating_period_nm", "cell_height_nm"), periods_nm, strict=True))
    return Scene(microscope, recipe.pattern.model_copy(update=lines))


def cluttered_scene(recipe: FramesRecipe, rng: Generator) -> Scene:
    scene = clean_scene(recipe, rng, heights=(48, 96, 160))
    microscope, widths = scene.microscope, recipe.bridges

    def place() -> tuple[float, float]:
        return rng.uniform(0, microscope.length_px - 1), rng.uniform(0, microscope.height_px - 1)

    features: list[Feature] = []
    for _ in range(rng.integers(2, 3 + microscope.height_px // 8)):
        width_nm = widths.median_nm * np.exp(min(widths.log_sigma, 0.6) * rng.uniform(-2, 2))
        shape = SHAPES[rng.integers(len(SHAPES))]
        features.append(Bridge(*place(), shape, width_nm, np.exp(1j * rng.normal(0, PHASE_SIGMA))))
    features += [random_particle(*place(), rng) for _ in range(rng.choice([0, 2, 4, 8]))]
    features += [
        random_seam(place()[0], microscope.height_px, microscope.optics.pixel_nm, rng)
        for _ in range(rng.choice([0, 1, 1, 2]))
    ]
    return Scene(microscope, scene.pattern, features)
