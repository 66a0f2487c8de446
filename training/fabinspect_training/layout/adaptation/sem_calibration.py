"""Fitting the twin's constants to SEM images that are registered to a layout.

A top-down image shows where edges lie and how they shine, so it fixes the exposure and the SEM's response.
It says nothing of the etch's depth, the fill or the cure, and the fitted threshold absorbs their bias.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from pydantic import PositiveFloat
from scipy.optimize import least_squares
from scipy.stats import pearsonr

from fabinspect.arrays import Array, Map
from fabinspect.errors import InputError
from fabinspect.inspectors.layout.geometry.box import Box
from fabinspect.inspectors.layout.geometry.layer import Layer
from fabinspect.inspectors.layout.maps import CELL_NM, PIXEL_NM, as_map, blur, coarsen, refine, slope
from fabinspect.inspectors.layout.scan.survey import Survey
from fabinspect.inspectors.layout.settings import Settings
from fabinspect.inspectors.layout.twin.chain import wall_bias_nm
from fabinspect.inspectors.layout.twin.exposure import dose_margin
from fabinspect.inspectors.layout.twin.process import Process
from fabinspect.inspectors.layout.twin.sem import brightness
from fabinspect.strict import Strict, validate

FITTED = {
    ("exposure", "forward_blur_nm"): (2, 40),
    ("exposure", "mid_range_nm"): (16, 100),
    ("exposure", "mid_share"): (0, 0.8),
    ("exposure", "threshold"): (0.1, 1),
    ("sem", "beam_nm"): (1.5, 30),
    ("sem", "rim_nm"): (2, 40),
    ("sem", "rim"): (0, 1),
    ("sem", "top"): (0, 1),
}
SQUARE_NM = 500  # of a chessboard whose white squares are fitted and whose black ones are the check
SHADING_NM = 100  # a detector's shading is slower than this, and is taken out of both images
MAX_FIELD_NM = 20_000
MAX_EVALUATIONS = 15


class Registration(Strict):
    layout_xy_um: tuple[float, float]  # of the image's centre
    nm_per_px: tuple[PositiveFloat, PositiveFloat]
    rot_deg: float = 0
    ncc: float | None = None  # how well it matched; not used


@dataclass(frozen=True)
class View:
    """An image on the layout's own grid."""

    name: str
    box: Box
    image: Map
    drawn: Map
    density: float
    fitted: Array
    checked: Array


class Agreement(NamedTuple):
    image: str
    before: float  # correlation with the virtual image, on the pixels that were not fitted
    after: float


def read_views(path: Path, layer: Layer, settings: Settings, rows: int | None) -> list[View]:
    """`path` maps the names of images beside it to their registrations."""
    try:
        entries = dict(json.loads(path.read_bytes()))
        registrations = {name: validate(Registration, entry) for name, entry in entries.items()}
    except (ValueError, TypeError, InputError) as error:
        raise InputError(f"{path} must map each image's name to its registration: {error}") from None
    if not registrations:
        raise InputError(f"{path} names no image")
    return [_view(path.parent / name, entry, layer, settings, rows) for name, entry in registrations.items()]


def _view(path: Path, at: Registration, layer: Layer, settings: Settings, rows: int | None) -> View:
    content = np.fromfile(path, np.uint8)
    image = cv2.imdecode(content, cv2.IMREAD_GRAYSCALE | cv2.IMREAD_ANYDEPTH) if content.size else None
    if image is None:
        raise InputError(f"{path} is not an image")
    centre_px, centre_nm = (np.array(image.shape[::-1]) - 1) / 2, np.array(at.layout_xy_um) * 1000
    cos, sin = np.cos(np.radians(at.rot_deg)), np.sin(np.radians(at.rot_deg))
    to_nm = np.array([[cos, -sin], [-sin, -cos]]) * at.nm_per_px  # rows of an image go down
    half_nm = np.ceil(np.abs(to_nm) @ centre_px / CELL_NM) * CELL_NM
    if not CELL_NM * 4 < half_nm.min() <= half_nm.max() < MAX_FIELD_NM / 2:
        raise InputError(f"{path} spans {2 * half_nm.max() / 1000:g} um; it must be between 0.13 and 20")
    box = Box(*(centre_nm - half_nm), *(centre_nm + half_nm))
    size = tuple((2 * half_nm / PIXEL_NM).astype(int).tolist())
    affine = np.c_[to_nm, half_nm - to_nm @ centre_px - PIXEL_NM / 2] / PIXEL_NM
    grey = as_map(image[:rows] / max(image[:rows].max(), 1))
    warped = cv2.warpAffine(grey, affine, size, borderMode=cv2.BORDER_REPLICATE)
    seen = cv2.warpAffine(np.ones_like(grey), affine, size)

    drawn, density = Survey.whole(layer, box, settings).raster(box, PIXEL_NM)
    is_white = (np.indices(drawn.shape) * PIXEL_NM // SQUARE_NM).sum(axis=0) % 2 == 0
    fitted, checked = (seen > 0.999) & is_white, (seen > 0.999) & ~is_white
    if not (checked.any() and np.ptp(drawn[checked]) and np.ptp(warped[checked])):
        raise InputError(f"{path} shows no edge of layer {layer.name}: check its registration")
    return View(path.name, box, as_map(warped), drawn, density, fitted, checked)


def virtual_image(view: View, process: Process, bias_nm: float) -> Map:
    margin = dose_margin(view.drawn, PIXEL_NM, view.density, process)
    return as_map(brightness(PIXEL_NM * margin / (slope(margin) + 1e-3) + bias_nm, process.sem))


def _unshaded(image: Map) -> Map:
    factor = CELL_NM // PIXEL_NM
    return image - refine(blur(coarsen(image, factor), SHADING_NM / CELL_NM), factor)


def calibrate(views: Sequence[View], start: Process) -> tuple[Process, list[Agreement]]:
    bias_nm = wall_bias_nm(start)

    def with_values(values: Array) -> Process:
        tables = start.model_dump()
        for (table, key), value in zip(FITTED, values.tolist(), strict=True):
            tables[table][key] = value
        return Process(**tables)

    def residuals(values: Array) -> Array:
        process = with_values(values)
        return np.concatenate(
            [_unshaded(virtual_image(v, process, bias_nm) - v.image)[v.fitted][::7] for v in views]
        )

    low, high = np.array(list(FITTED.values()), float).T
    first = np.clip([getattr(getattr(start, table), key) for table, key in FITTED], low, high)
    best = least_squares(
        residuals,
        first,
        bounds=(low, high),
        x_scale=high - low,
        diff_step=0.01,
        ftol=1e-3,
        max_nfev=MAX_EVALUATIONS,
    )
    fitted = with_values(best.x.round(3))

    def correlation(view: View, process: Process) -> float:
        images = virtual_image(view, process, bias_nm), view.image
        return float(pearsonr(*(_unshaded(image)[view.checked] for image in images)).statistic)

    return fitted, [Agreement(v.name, correlation(v, start), correlation(v, fitted)) for v in views]


def as_toml(process: Process) -> str:
    """The fitted constants, as tables of a recipe."""
    lines = []
    for table in dict.fromkeys(table for table, _ in FITTED):
        lines += [
            f"[process.{table}]",
            *(f"{k} = {v}" for k, v in getattr(process, table).model_dump().items()),
            "",
        ]
    return "\n".join(lines)
