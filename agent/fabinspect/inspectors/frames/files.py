"""A scan or a pair as files, and back."""

import csv
import itertools
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import tifffile

from fabinspect.arrays import Array
from fabinspect.bundle import Bundle
from fabinspect.errors import InputError, located
from fabinspect.inspection import Playback
from fabinspect.inspectors.frames.images import read_pages
from fabinspect.inspectors.frames.reading import Frame
from fabinspect.strict import validate
from fabinspect.tables import read_table

OPTIONS = ("reference",)

STAGE_SUFFIX = ".stage.csv"
COMPANIONS = (STAGE_SUFFIX,)  # files that belong to the one whose suffix they replace


def check_options(bundle: Bundle, options: Mapping[str, str]) -> None:
    if bundle.manifest.settings["detector"]["method"] == "die-to-die":
        if not options.get("reference"):
            raise InputError("a die-to-die model needs a reference image: give --reference FILE")
    elif options.get("reference"):
        raise InputError(f"{bundle.manifest.name} is a model for scans and takes no reference")


def play(path: Path, bundle: Bundle, options: Mapping[str, str]) -> Playback:
    check_options(bundle, options)
    if reference := options.get("reference"):
        yield read_pair(path, Path(reference))
    else:
        yield from read_scan(path)


def read_scan(path: Path) -> Iterator[Frame]:
    """With the stage's positions, if `NAME.stage.csv` lies beside the file."""
    stage = path.with_suffix(STAGE_SUFFIX) if path.name else path
    if not stage.is_file():
        yield from (_frame(path, image=page) for page in read_pages(path))
        return
    positions_px = read_table(stage, required=("stage_x_px",)).numbers("stage_x_px")
    for page, x_px in itertools.zip_longest(read_pages(path), positions_px):
        if page is None or x_px is None:
            raise InputError(f"{stage} has {len(positions_px)} rows, which is not one a page of {path.name}")
        yield _frame(path, image=page, stage_x_px=x_px)


def read_pair(path: Path, reference: Path) -> Frame:
    return _frame(path, image=_only_page(path), reference=_only_page(reference))


def save(readings: Iterable[Frame], stem: Path) -> dict[str, str]:
    columns = {"file": f"{stem.name}.tif"}
    positions_px = []
    with tifffile.TiffWriter(stem.with_name(columns["file"]), bigtiff=True) as tiff:
        for frame in readings:
            tiff.write(frame.image, photometric="minisblack", metadata=None)
            positions_px.append(frame.stage_x_px)
            if frame.reference is not None:
                columns["reference"] = f"{stem.name}.reference.tif"
                tifffile.imwrite(stem.with_name(columns["reference"]), frame.reference)
    if positions_px and None not in positions_px:
        with stem.with_name(stem.name + STAGE_SUFFIX).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([["stage_x_px"], *([x_px] for x_px in positions_px)])
    return columns


def _frame(path: Path, **fields: object) -> Frame:
    with located(path):
        return validate(Frame, fields)


def _only_page(path: Path) -> Array:
    first, *others = itertools.islice(read_pages(path), 2)
    if others:
        raise InputError(f"{path} has several pages, and die-to-die compares one image with one reference")
    return first
