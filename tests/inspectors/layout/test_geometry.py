import json

import klayout.db as db
import numpy as np
import pytest

from fabinspect.errors import InputError
from fabinspect.inspection import Verdict
from fabinspect.inspectors.layout import files
from fabinspect.inspectors.layout.geometry.box import Box
from fabinspect.inspectors.layout.geometry.layer import Layer
from fabinspect.inspectors.layout.geometry.raster import rasterise
from fabinspect.inspectors.layout.geometry.strokes import box, disc, outline, placed, write
from fabinspect.inspectors.layout.reading import Submission
from fabinspect.inspectors.layout.scan.survey import Survey
from tests.inspectors.layout.layouts import (
    add_array,
    add_boxes,
    array_of,
    flat,
    inspect,
    new_layout,
    placed_once,
    saved,
    shipped,
)

SQUARE = [(0, 0, 60, 60)]


def surveyed(content, cell=None, layer=None, tone="lines"):
    settings = shipped().inspector.settings.model_copy(update={"tone": tone})
    return Survey.whole(Layer(content, cell, layer), None, settings)


def test_the_raster_agrees_with_klayouts():
    strokes = [*placed([box(0, 0, 300, 70)], 17), disc(30, 40, 120), disc(20, 30, 33, erases=True)]
    layout = db.Layout()
    layout.read_bytes(write(strokes, "TOP"))
    region = db.Region(layout.top_cell().begin_shapes_rec(0))
    theirs = np.array(region.rasterize(db.Point(-1000, -600), db.Vector(40, 40), 50, 36)) / 40**2
    assert np.abs(rasterise(outline(strokes), Box(-100, -60, 100, 84), (36, 50)) - theirs).max() < 0.04


def test_top_cells_and_areas_of_public_files(data):
    for name, expected in json.loads((data / "layout/expected.json").read_text()).items():
        content = (data / "layout" / name).read_bytes()
        layers = {
            key: layer["area"]
            for key, layer in expected["layers"].items()
            if layer["area"] and layer["n"] < 2e4
        }
        for key in sorted(layers, key=layers.get)[:: max(len(layers) // 3, 1)]:
            if expected["layers"][key]["area"] < 5e4:
                survey = surveyed(content, expected["top"] if expected["n_top"] > 1 else None, key)
                assert survey.layer.cell == expected["top"]
                assert survey.drawn_area_um2 == pytest.approx(layers[key], rel=0.002), (name, key)


def test_a_file_of_text_alone_is_invalid(data):
    assert "no polygons" in shipped().inspect(data / "layout/layouts/kl_t3.1.oas").reason


def test_the_drawn_area_is_the_same_in_either_tone():
    content = flat([(0, 0, 100, 3000), (50, 0, 200, 100), (2500, 0, 2600, 100)])
    assert surveyed(content).drawn_area_um2 == pytest.approx(0.32, rel=1e-4)
    assert surveyed(content, tone="spaces").drawn_area_um2 == pytest.approx(0.32, rel=1e-4)


def test_long_range_density_is_half_at_the_rim_of_a_wide_array():
    survey = surveyed(flat([(0, y, 90_000, y + 400) for y in range(0, 90_000, 1000)]))
    assert survey.density_at(45_000, 45_000) == pytest.approx(0.4, abs=0.01)
    assert survey.density_at(500, 45_000) == pytest.approx(0.2, abs=0.03)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, ["2 top cells", "ALPHA", "BETA"]),
        ({"cell": "GAMMA"}, ["GAMMA", "ALPHA", "BETA"]),
        ({"cell": "ALPHA"}, ["2 drawn layers", "1/0, 19/0"]),
        ({"cell": "ALPHA", "layer": "7/0"}, ["nothing on layer 7/0", "1/0, 19/0"]),
        ({"cell": "BETA", "layer": "19/0"}, ["nothing on layer 19/0", "1/0"]),
        ({"cell": "ALPHA", "layer": "metal1"}, ["metal1", "1/0, 19/0"]),
        ({"cell": "BETA", "region": "0,0,1"}, ["X0,Y0,X1,Y1"]),
        ({"cell": "BETA", "region": "1,1,0,0"}, ["X0 < X1"]),
        ({"cell": "BETA", "region": "0,0,nan,1"}, ["X0,Y0,X1,Y1"]),
        ({"cell": "BETA", "region": "5,5,6,6"}, ["no area", "0,0,1.06,0.06"]),
        ({"cell": "BETA", "region": "0.3,0,0.6,1"}, ["no area"]),
    ],
)
def test_a_wrong_choice_is_answered_with_the_right_ones(options, words):
    layout = new_layout()
    add_boxes(add_boxes(layout.create_cell("ALPHA"), SQUARE), SQUARE, (19, 0))
    add_boxes(layout.create_cell("BETA"), [*SQUARE, (1000, 0, 1060, 60)])
    outcome = inspect(saved(layout), **options)
    assert outcome.verdict == Verdict.INVALID
    assert all(word in outcome.reason for word in words), outcome.reason


def test_a_placed_cell_that_the_file_lacks_is_refused():
    layout = array_of(SQUARE, (200, 200), (2, 2))
    add_boxes(layout.cell("TOP"), SQUARE)
    layout.cell("UNIT").clear()
    layout.cell("UNIT").ghost_cell = True
    assert "does not define: UNIT" in inspect(saved(layout)).reason


def test_a_cell_that_places_itself_is_refused():
    layout = array_of(SQUARE, (200, 200), (2, 2))
    add_array(layout.cell("UNIT"), layout.create_cell("SELF"), (0, 0), (1, 1))
    assert "places itself" in inspect(saved(layout).replace(b"\x12\x06SELF", b"\x12\x06UNIT")).reason


@pytest.mark.parametrize("x_um", [1.5e6, 647_483.2])
def test_a_cell_placed_beyond_32_bits_is_refused(x_um):
    layout = placed_once([db.DBox(0, 0, 0.9, 0.06)], db.DCplxTrans(1, 0, False, x_um, 0))
    outer = add_boxes(layout.create_cell("OUTER"), SQUARE)
    outer.insert(db.DCellInstArray(layout.cell("TOP").cell_index(), db.DTrans(1.5e6, 0)))
    assert "OUTER places TOP more than" in inspect(saved(layout)).reason


def test_a_cell_shrunk_to_nothing_is_refused():
    layout = placed_once([db.DBox(0, 0, 0.9, 0.06)], db.DCplxTrans(1e-7, 0, False, 0, 1))
    add_boxes(layout.cell("TOP"), SQUARE)
    assert "magnification" in inspect(saved(layout)).reason


@pytest.mark.parametrize("pitch_nm", [120, 1])
def test_an_array_past_the_limit_is_refused(pitch_nm):
    outcome = inspect(saved(array_of(SQUARE, (pitch_nm, pitch_nm), (30_000, 30_000))))
    assert outcome.verdict == Verdict.INVALID
    assert "limit" in outcome.reason


def test_a_repetition_of_shapes_past_the_limit_is_refused():
    def number(value):
        return bytes([value & 127 | 128]) + number(value >> 7) if value > 127 else bytes([value])

    start = b"%SEMI-OASIS\r\n\x01\x031.0\x00" + number(1000) + bytes(13)
    rectangles = b"\x14\x67\x01\x00\x3c\x3c\x01" + 2 * number(30_000) + 2 * number(120)
    end = b"\x02" + number(252) + bytes(252) + b"\x00"
    assert "the limit is" in inspect(start + b"\x0e\x03TOP" + rectangles + end).reason


def test_a_region_of_an_array_past_the_limit_is_inspected():
    outcome = inspect(saved(array_of(SQUARE, (400, 400), (30_000, 30_000))), region="0,0,2,2")
    assert (outcome.verdict, outcome.findings["area_um2"]) == (Verdict.PASS, pytest.approx(25 * 0.0036))


@pytest.mark.parametrize("file_format", ["GDS2", "OASIS"])
def test_a_file_cut_anywhere_is_refused(file_format):
    content = saved(array_of(SQUARE, (200, 200), (3, 3)), file_format)
    for length in range(len(content) - 1):  # the last byte of OASIS only says that it has no checksum
        with pytest.raises(InputError):
            Layer(content[:length])


@pytest.mark.parametrize("file_format", ["GDS2", "OASIS"])
def test_damaged_bytes_give_a_layer_or_a_reason(file_format):
    content = saved(array_of([*SQUARE, (100, 0, 130, 90)], (200, 200), (3, 3)), file_format)
    rng, refused = np.random.default_rng(0), 0
    for _ in range(300):
        damaged = np.frombuffer(content, np.uint8).copy()
        damaged[rng.integers(len(content), size=2)] = rng.integers(256, size=2)
        try:
            layer = Layer(damaged.tobytes())
        except InputError:
            refused += 1
        else:
            assert json.dumps([layer.cell, layer.name, layer.extent], allow_nan=False)
    assert refused > 50


@pytest.mark.parametrize(
    "content",
    [b"", b"x_um,y_um\n1,2\n", b"\x89PNG\r\n\x1a\n", b"\x1f\x8b\x08", b"DS 1 1 1;\nL A;\nB 1 1 0 0;DF;E"],
)
def test_a_foreign_file_is_invalid(content):
    assert inspect(content).verdict == Verdict.INVALID


def test_a_saved_submission_reads_back(tmp_path):
    submission = Submission(layout=flat(SQUARE), layer="1/0")
    columns = files.save([submission], tmp_path / "m.1")
    assert columns["file"] == "m.1.gds"
    assert files.read(tmp_path / columns["file"], columns) == submission
