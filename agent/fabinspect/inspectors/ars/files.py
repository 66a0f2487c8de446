"""ARS files: a full image as TIFF, or a table of the points that a scan visited."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import tifffile

from fabinspect.arrays import Array
from fabinspect.bundle import Bundle
from fabinspect.errors import InputError, located
from fabinspect.inspection import Playback
from fabinspect.inspectors.ars.reading import ScatterReading
from fabinspect.inspectors.ars.settings import Settings
from fabinspect.inspectors.ars.tool.goniometer import SimulatedGoniometer, steer
from fabinspect.inspectors.ars.tool.hemisphere import SIZE
from fabinspect.strict import validate
from fabinspect.tables import read_table

OPTIONS: tuple[str, ...] = ()
COLUMNS = ("alpha_deg", "beta_deg", "intensity")


def play(path: Path, bundle: Bundle, options: Mapping[str, str]) -> Playback:
    if is_image(path):
        yield from steer(SimulatedGoniometer(read_image(path), bundle.settings(Settings).motion))
    else:
        yield read_points(path)


def save(readings: Iterable[ScatterReading], stem: Path) -> dict[str, str]:
    path = stem.with_name(f"{stem.name}.csv")
    rows = [row for reading in readings for row in np.c_[reading.positions_deg, reading.intensity].tolist()]
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in [COLUMNS, *rows]))
    return {"file": path.name}


def is_image(path: Path) -> bool:
    return path.suffix.lower() in {".tif", ".tiff"}


def read_image(path: Path) -> Array:
    try:
        with tifffile.TiffFile(path) as tiff:
            shape = tuple(length for length in tiff.series[0].shape if length > 1)
            image = tiff.asarray() if shape == (SIZE, SIZE) and len(tiff.series) == 1 else None
    except Exception as error:  # each codec raises errors of its own
        raise InputError(f"{path} cannot be read as a TIFF: {error}") from error
    if image is None or image.dtype.kind not in "uif":
        raise InputError(
            f"{path} must be one {SIZE}x{SIZE} page of intensities, with one channel; "
            f"its first is {'x'.join(map(str, shape))}"
        )
    return image.reshape(SIZE, SIZE)


def read_points(path: Path) -> ScatterReading:
    try:
        table = read_table(path, required=COLUMNS)
    except InputError as error:
        hint = "an ARS image must be a TIFF named .tif, so this was read as a table of points"
        raise InputError(f"{hint}: {error}") from None
    if not len(table):
        raise InputError(f"{path} has no points under its header")
    alpha_deg, beta_deg, intensity = map(table.numbers, COLUMNS)
    with located(path):
        return validate(ScatterReading, {"positions_deg": np.c_[alpha_deg, beta_deg], "intensity": intensity})
