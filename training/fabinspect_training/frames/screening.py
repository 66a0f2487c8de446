"""Refusing unusable samples before a build spends its minutes on simulation."""

from collections import deque
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from fabinspect.errors import InputError, located
from fabinspect.inspectors.frames.files import read_scan
from fabinspect.inspectors.frames.pairs.checks import images_of
from fabinspect.inspectors.frames.scan.heading import Heading
from fabinspect.inspectors.frames.scan.window import MIN_FRAMES, Window
from fabinspect.inspectors.frames.settings import Tool
from fabinspect.parallel import in_parallel
from fabinspect_training.frames.noise import frames_of
from fabinspect_training.frames.recipe import FramesRecipe
from fabinspect_training.frames.truth import marks_of
from fabinspect_training.labels import Sample

MARGIN_PX = 25  # a defect centred just past the edge still shows


class Extent(NamedTuple):
    heading: Heading
    length_px: int
    height_px: int


def check_samples(recipe: FramesRecipe, samples: Sequence[Sample]) -> None:
    if samples:
        tool = recipe.tool if recipe.mode == "scan" else None
        in_parallel(partial(_check, tool), samples, "Checking samples")


def _check(tool: Tool | None, sample: Sample) -> None:
    marks = marks_of(sample, tool)
    if tool is None:
        sample.path("reference")  # its errors name the row themselves
    with located(sample.where):
        heading, length_px, height_px = _scan_extent(tool, sample) if tool else _pair_extent(sample)
        for mark in marks:
            along_px, across_px = heading.to_scan(mark.x_px, mark.y_px)
            if max(-along_px, -across_px, along_px - length_px, across_px - height_px) > MARGIN_PX:
                raise InputError(
                    f"the defect at x {mark.x_px:g}, y {mark.y_px:g} px is outside the "
                    f"{'scan' if tool else 'image'}, which is {length_px} x {height_px} pixels"
                )


def _pair_extent(sample: Sample) -> Extent:
    image, _ = images_of(next(frames_of(sample, paired=True)))
    return Extent(Heading(), image.shape[1], image.shape[0])


def _scan_extent(tool: Tool, sample: Sample) -> Extent:
    window, binning = Window(tool), tool.optics.binning
    deque(window.follow(read_scan(sample.file)), maxlen=0)
    if window.count < MIN_FRAMES:
        raise InputError(f"a scan needs at least {MIN_FRAMES} frames, and this one has {window.count}")
    frames, positions = window.registered()
    return Extent(
        window.heading, round((frames.shape[2] + positions[-1, 1]) * binning), frames.shape[1] * binning
    )
