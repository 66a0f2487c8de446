"""Refusing unusable samples before a build spends its minutes on simulation."""

from collections.abc import Sequence
from functools import partial

from fabinspect.errors import InputError
from fabinspect.inspectors.frames.files import read_scan
from fabinspect.inspectors.frames.pairs.checks import images_of
from fabinspect.inspectors.frames.scan.window import MIN_FRAMES, Window
from fabinspect.inspectors.frames.settings import Tool
from fabinspect_training.frames.calibration import frames_of, in_parallel
from fabinspect_training.frames.recipe import FramesRecipe
from fabinspect_training.frames.truth import labels_of
from fabinspect_training.labels import Sample

MARGIN_PX = 25  # a defect centred just past the edge still shows


def check_samples(recipe: FramesRecipe, samples: Sequence[Sample]) -> None:
    if samples:
        tool = recipe.tool if recipe.mode == "scan" else None
        in_parallel(partial(_check, tool), samples, "Checking samples")


def _check(tool: Tool | None, sample: Sample) -> None:
    labels = labels_of(sample)
    if tool is None:
        sample.path("reference")  # its errors name the row themselves
    try:
        height, width = _scan_size_px(tool, sample) if tool else _pair_size_px(sample)
    except InputError as error:
        raise InputError(f"{sample.where}: {error}") from None
    for x_px, y_px, *_ in labels:
        if max(-x_px, -y_px, x_px - width, y_px - height) > MARGIN_PX:
            raise InputError(
                f"{sample.where}: the defect at x {x_px:g}, y {y_px:g} px is outside the "
                f"{'scan' if tool else 'image'}, which is {width} x {height} pixels"
            )


def _pair_size_px(sample: Sample) -> tuple[int, ...]:
    image, _ = images_of(next(frames_of(sample, paired=True)))
    return image.shape


def _scan_size_px(tool: Tool, sample: Sample) -> tuple[int, ...]:
    window = Window(tool)
    for frame in read_scan(sample.file):
        window.add(frame)
        if window.is_due:
            window.registered()
    if window.count < MIN_FRAMES:
        raise InputError(f"a scan needs at least {MIN_FRAMES} frames, and this one has {window.count}")
    height, width = frame.image.shape
    _, positions = window.registered()
    return height, width + round(positions[-1, 1] * tool.optics.binning)
