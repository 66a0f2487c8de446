"""TIFF, PNG and JPEG files as frames, at full depth and a page at a time."""

import csv
import itertools
import logging
import math
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import JpegImagePlugin, PngImagePlugin

from fabinspect.bundle import Bundle
from fabinspect.errors import InputError
from fabinspect.inspection import Playback
from fabinspect.inspectors.frames.reading import Frame, check_size
from fabinspect.strict import validate
from fabinspect.tables import read_table

OPTIONS = ("reference",)

MAX_CHANNELS = 4
LUMA = (0.299, 0.587, 0.114)  # ITU-R BT.601
STAGE_SUFFIX = ".stage.csv"
COMPANIONS = (STAGE_SUFFIX,)  # files that belong to the one whose suffix they replace

# tifffile logs a damaged file and carries on; here it is refused, with a reason of our own.
logging.getLogger("tifffile").addHandler(logging.NullHandler())
logging.getLogger("tifffile").propagate = False


def play(path: Path, bundle: Bundle, options: Mapping[str, str]) -> Playback:
    reference = options.get("reference")
    if bundle.manifest.settings["detector"]["method"] == "die-to-die":
        if not reference:
            raise InputError("a die-to-die model needs a reference image: give --reference FILE")
        yield read_pair(path, Path(reference))
    elif reference:
        raise InputError(f"{bundle.manifest.name} is a model for scans and takes no reference")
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


def read_pages(path: Path) -> Iterator[NDArray[Any]]:
    try:
        with path.open("rb") as file:
            start = file.read(2)
        if start in (b"II", b"MM"):
            yield from _tiff_pages(path)
        elif start in (b"\x89P", b"\xff\xd8"):
            yield _picture(path, is_png=start == b"\x89P")
        else:
            raise ValueError("it is not a TIFF, PNG or JPEG image" if start else "it is empty")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or f'it is cut short or damaged ({error})'}") from None
    except Exception as error:  # noqa: BLE001 (decoders raise anything at all on a damaged file)
        raise InputError(f"{path} cannot be read: {str(error) or type(error).__name__}") from None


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
    try:
        return validate(Frame, fields)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _only_page(path: Path) -> NDArray[Any]:
    first, *others = itertools.islice(read_pages(path), 2)
    if others:
        raise InputError(f"{path} has several pages, and die-to-die compares one image with one reference")
    return first


def _tiff_pages(path: Path) -> Iterator[NDArray[Any]]:
    with tifffile.TiffFile(path) as tiff:
        offsets: set[int] = set()
        has_image = False
        for page in (each.aspage() for each in tiff.pages):
            if page.offset in offsets:
                raise ValueError("its pages form a loop")
            offsets.add(page.offset)
            if not page.is_reduced:  # as a thumbnail is
                has_image = True
                yield from _tiff_planes(page, len(offsets), tiff.filehandle.size)
        # A whole file ends its chain of pages with a zero; a cut one points past its end.
        tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
        if tiff.filehandle.read(tiff.tiff.offsetsize) != bytes(tiff.tiff.offsetsize) or not has_image:
            raise ValueError(f"it is cut short or damaged after page {len(offsets)}")
        claimed = (tiff.imagej_metadata or {}).get("images", 1)
        if claimed > len(offsets):
            raise ValueError(f"it claims {claimed} images and has {len(offsets)} pages: save it as BigTIFF")


def _tiff_planes(page: tifffile.TiffPage, number: int, file_bytes: int) -> Iterator[NDArray[Any]]:
    check_size(page.imagelength, page.imagewidth)
    check_size(max(page.tilelength, 1), max(page.tilewidth, 1))
    if page.samplesperpixel > MAX_CHANNELS or page.imagedepth > 1 or page.tiledepth > 1:
        raise ValueError(f"page {number} has the shape {page.shape}: save each frame as a page of its own")
    chunks = list(zip(page.dataoffsets, page.databytecounts, strict=True))
    if len(chunks) < math.prod(page.chunked) or not all(at and 0 < n <= file_bytes - at for at, n in chunks):
        raise ValueError(f"it is cut short or damaged at page {number}")
    pixels = page.asarray(maxworkers=1)
    if page.photometric == tifffile.PHOTOMETRIC.PALETTE and page.colormap is not None:
        pixels = page.colormap.T[pixels]
    elif page.axes == "SYX":
        # tifffile writes a stack of three or four frames as the planes of one colour image.
        is_grey = all(np.array_equal(plane, pixels[0]) for plane in pixels[1:3])
        yield from pixels[:1] if is_grey else pixels
        return
    yield _grey(pixels)


def _picture(path: Path, *, is_png: bool) -> NDArray[Any]:
    with (PngImagePlugin.PngImageFile if is_png else JpegImagePlugin.JpegImageFile)(path) as picture:
        check_size(picture.height, picture.width)
        if getattr(picture, "n_frames", 1) > 1:
            raise ValueError("it is an animation: save a scan as a multi-page TIFF")
        if is_png:  # Pillow would cut 16-bit colour to 8 bits
            picture.verify()
            return _grey(imagecodecs.png_decode(path.read_bytes()))
        return np.asarray(picture.convert("L"))


def _grey(pixels: NDArray[Any]) -> NDArray[Any]:
    if pixels.dtype == bool:
        pixels = pixels * np.uint8(255)
    if pixels.ndim == 2:
        return pixels
    colours = pixels[..., : 1 if pixels.shape[-1] < 3 else 3]
    if (colours == colours[..., :1]).all():
        return np.ascontiguousarray(colours[..., 0])
    return np.asarray(colours @ np.array(LUMA, np.float32))
