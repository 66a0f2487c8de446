"""TIFF, PNG, JPEG and BMP files as grey images, at full depth and a page at a time."""

import logging
import math
from collections.abc import Iterator
from pathlib import Path

import imagecodecs
import numpy as np
import tifffile
from PIL import BmpImagePlugin, ImageFile, JpegImagePlugin, PngImagePlugin

from fabinspect.arrays import Array
from fabinspect.errors import InputError
from fabinspect.inspectors.frames.reading import check_size

PICTURES: dict[bytes, type[ImageFile.ImageFile]] = {  # by their first bytes
    b"\x89P": PngImagePlugin.PngImageFile,
    b"\xff\xd8": JpegImagePlugin.JpegImageFile,
    b"BM": BmpImagePlugin.BmpImageFile,
}
MAX_CHANNELS = 4
LUMA = (0.299, 0.587, 0.114)  # ITU-R BT.601

# tifffile logs a damaged file and carries on; here it is refused, with a reason of our own.
logging.getLogger("tifffile").addHandler(logging.NullHandler())
logging.getLogger("tifffile").propagate = False


def read_pages(path: Path) -> Iterator[Array]:
    try:
        with path.open("rb") as file:
            start = file.read(2)
        if start in (b"II", b"MM"):
            yield from _tiff_pages(path)
        elif start in PICTURES:
            yield _picture(path, PICTURES[start])
        else:
            raise ValueError("it is not a TIFF, PNG, JPEG or BMP image" if start else "it is empty")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or f'it is cut short or damaged ({error})'}") from None
    except Exception as error:  # noqa: BLE001 (decoders raise anything at all on a damaged file)
        raise InputError(f"{path} cannot be read: {str(error) or type(error).__name__}") from None


def _tiff_pages(path: Path) -> Iterator[Array]:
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


def _tiff_planes(page: tifffile.TiffPage, number: int, file_bytes: int) -> Iterator[Array]:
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


def _picture(path: Path, reader: type[ImageFile.ImageFile]) -> Array:
    with reader(path) as picture:
        check_size(picture.height, picture.width)
        if getattr(picture, "n_frames", 1) > 1:
            raise ValueError("it is an animation: save a scan as a multi-page TIFF")
        if picture.format == "PNG":  # Pillow would cut 16-bit colour to 8 bits
            picture.verify()
            return _grey(imagecodecs.png_decode(path.read_bytes()))
        return np.asarray(picture.convert("L"))


def _grey(pixels: Array) -> Array:
    if pixels.dtype == bool:
        pixels = pixels * np.uint8(255)
    if pixels.ndim == 2:
        return pixels
    colours = pixels[..., : 1 if pixels.shape[-1] < 3 else 3]
    if (colours == colours[..., :1]).all():
        return np.ascontiguousarray(colours[..., 0])
    return np.asarray(colours @ np.array(LUMA, np.float32))
