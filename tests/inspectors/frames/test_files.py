import struct
import tracemalloc
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

from fabinspect.errors import InputError
from fabinspect.inspectors.frames.files import read_pair, read_scan, save
from fabinspect.inspectors.frames.images import read_pages
from fabinspect.inspectors.frames.reading import Frame
from tests.inspectors.frames.scans import images_of, inspect, shipped, simulate

SUMS = {
    "12bit.cropped.tif": [25882],
    "12in16bit.tif": [25882],
    "16bit.MM.cropped.tif": [1573327],
    "16bit.deflate.tif": [1573327],
    "offset32768_1344x1024.tif": [45864231790],
    "single_holo.tif": [7040971],
    "single_phasics.tif": [380448352, 302381399, 302381405],
    "T76S3F00001.png": [34773663],
}
STACK = np.random.default_rng(0).integers(0, 60_000, (4, 24, 40)).astype(np.uint16)


@pytest.mark.parametrize("name", SUMS)
def test_real_camera_files_give_their_sums(data, name):
    assert [int(page.sum()) for page in read_pages(data / "frames/camera_files" / name)] == SUMS[name]


@pytest.mark.parametrize("count", [3, 4])
@pytest.mark.parametrize(
    "options",
    [
        {"photometric": "rgb", "planarconfig": "separate"},  # what a plain imwrite makes of such a stack
        {"photometric": "minisblack", "byteorder": ">"},
        {"photometric": "minisblack", "bigtiff": True, "compression": "lzw"},
        {"photometric": "minisblack", "tile": (16, 16)},
        {"imagej": True},
    ],
)
def test_a_short_stack_gives_every_frame(tmp_path, count, options):
    tifffile.imwrite(tmp_path / "scan.tif", STACK[:count], **options)
    np.testing.assert_array_equal(list(read_pages(tmp_path / "scan.tif")), STACK[:count])


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_png_keeps_sixteen_bits(tmp_path, channels):
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(np.dstack([STACK[0]] * channels)))
    np.testing.assert_array_equal(list(read_pages(tmp_path / "a.png")), STACK[:1])


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA", "P"])
@pytest.mark.parametrize("suffix", ["png", "tif", "bmp"])
def test_a_grey_image_saved_in_colour_is_one_grey_frame(tmp_path, mode, suffix):
    grey = (STACK[0] >> 8).astype(np.uint8)
    Image.fromarray(grey).convert(mode).save(tmp_path / f"a.{suffix}")
    [page] = read_pages(tmp_path / f"a.{suffix}")
    assert np.corrcoef(page.ravel(), grey.ravel())[0, 1] == pytest.approx(1)


def test_a_saved_scan_gives_the_same_result(tmp_path):
    frames = simulate()
    assert save(frames, tmp_path / "m.1") == {"file": "m.1.tif"}
    assert [frame.stage_x_px for frame in read_scan(tmp_path / "m.1.tif")] == [f.stage_x_px for f in frames]
    assert shipped("bridge-scan").inspect(tmp_path / "m.1.tif").findings == inspect(frames).findings
    (tmp_path / "m.1.stage.csv").write_text("stage_x_px\n0\n28\n")
    assert "has 2 rows" in shipped("bridge-scan").inspect(tmp_path / "m.1.tif").reason


def test_a_saved_pair_reads_back(tmp_path):
    columns = save([Frame(image=STACK[0], reference=STACK[1])], tmp_path / "m")
    pair = read_pair(tmp_path / columns["file"], tmp_path / columns["reference"])
    np.testing.assert_array_equal([pair.image, pair.reference], STACK[:2])


def test_the_wrong_kind_of_file_for_a_model_is_invalid(tmp_path):
    scan = str(tmp_path / save(simulate(frames=3), tmp_path / "scan")["file"])
    assert "several pages" in shipped("die-to-die").inspect(scan, {"reference": scan}).reason
    assert "--reference" in shipped("die-to-die").inspect(scan).reason
    assert "no reference" in shipped("bridge-scan").inspect(scan, {"reference": scan}).reason
    assert "No such file" in shipped("bridge-scan").inspect(tmp_path / "absent.tif").reason
    assert "directory" in shipped("bridge-scan").inspect(tmp_path).reason


def png_claiming(side):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = struct.pack(">IIBBBBB", side, side, 16, 0, 0, 0, 0)
    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", header)
        + chunk(b"IDAT", zlib.compress(b""))
        + chunk(b"IEND", b"")
    )


def test_an_enormous_header_is_refused_before_memory_is_taken(tmp_path):
    (tmp_path / "a.png").write_bytes(png_claiming(60_000))
    jpeg = bytearray(imagecodecs.jpeg_encode(np.zeros((8, 8), np.uint8)))
    struct.pack_into(">HH", jpeg, jpeg.index(b"\xff\xc0") + 5, 60_000, 60_000)
    (tmp_path / "a.jpg").write_bytes(jpeg)
    tifffile.imwrite(tmp_path / "a.tif", STACK[0])
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as tiff:
        for tag in ("ImageWidth", "ImageLength"):
            tiff.pages[0].tags[tag].overwrite(60_000)
    tracemalloc.start()
    for file in tmp_path.iterdir():
        with pytest.raises(InputError, match=r"60000 x 60000|3600000000 pixels"):
            list(read_pages(file))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


WRITERS = {
    "pages.tif": lambda path, x: save([Frame(image=each) for each in x], path.with_suffix("")),
    "contiguous.tif": lambda path, x: tifffile.imwrite(path, np.array(x)),
    "deflate.tif": lambda path, x: tifffile.imwrite(path, np.array(x), compression="zlib"),
    "imagej.tif": lambda path, x: tifffile.imwrite(path, np.array(x), imagej=True),
    "one.png": lambda path, x: Image.fromarray(x[0]).save(path),
    "one.bmp": lambda path, x: Image.fromarray((x[0] >> 4).astype(np.uint8)).save(path),
    "one.jpg": lambda path, x: Image.fromarray((x[0] >> 4).astype(np.uint8)).save(path),
}


@pytest.fixture(scope="module")
def small_scan():
    return images_of(simulate(height_px=64, width_px=128, frames=6))


@pytest.mark.parametrize("name", WRITERS)
def test_a_cut_file_is_refused_wherever_it_is_cut(tmp_path, small_scan, name):
    path = tmp_path / name
    WRITERS[name](path, small_scan)
    whole, pages = path.read_bytes(), list(read_pages(path))
    ends = [
        *range(12),
        *np.linspace(12, len(whole) - 1, 60, dtype=int),
        *range(len(whole) - 1200, len(whole), 23),
    ]
    if name.endswith("tif"):
        with tifffile.TiffFile(path) as tiff:
            ends += [page.offset + extra for page in tiff.pages for extra in (0, 1, 2, 40)]
    for end in ends:
        path.write_bytes(whole[:end])
        try:
            read = list(read_pages(path))
        except InputError:
            continue
        np.testing.assert_array_equal(read, pages, f"cut at {end} of {len(whole)}")


@pytest.mark.parametrize("name", WRITERS)
def test_damaged_bytes_give_pages_or_a_reason(tmp_path, small_scan, name):
    path, rng = tmp_path / name, np.random.default_rng(0)
    WRITERS[name](path, small_scan)
    whole, refused = np.frombuffer(path.read_bytes(), np.uint8), 0
    for _ in range(150):
        damaged = whole.copy()
        damaged[rng.integers(-1200, 300, 4) % len(whole)] = rng.integers(0, 256, 4)
        path.write_bytes(damaged)
        try:
            assert all(frame.image.ndim == 2 for frame in read_scan(path))
        except InputError as error:
            assert name in str(error)  # noqa: PT017
            refused += 1
    assert refused


def test_pages_that_loop_are_refused(tmp_path):
    path = tmp_path / "loop.tif"
    tifffile.imwrite(path, STACK[:2])
    with tifffile.TiffFile(path) as tiff:
        first, last_link = tiff.pages[0].offset, tiff.pages.next_page_offset
    looped = bytearray(path.read_bytes())
    struct.pack_into("<I", looped, last_link, first)
    path.write_bytes(looped)
    with pytest.raises(InputError, match=r"loop|damaged"):
        list(read_pages(path))
