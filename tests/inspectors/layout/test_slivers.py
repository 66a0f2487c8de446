"""What the raster cannot see must not pass, and ordinary corners must."""

import io

import klayout.db as db
import pytest

from fabinspect.inspection import Verdict
from fabinspect.inspectors.layout import pictures
from fabinspect.inspectors.layout.geometry.box import Box
from fabinspect.inspectors.layout.geometry.layer import Layer
from fabinspect.inspectors.layout.scan.survey import Survey
from tests.inspectors.layout.layouts import array_of, flat, inspect, placed_once, saved, shipped

LINE = db.DBox(0, 0, 0.5, 0.06)


def polygon(*corners_nm):
    return db.DPolygon([db.DPoint(x / 1000, y / 1000) for x, y in corners_nm])


def path(width_nm, *points_nm):
    return db.DPath([db.DPoint(x / 1000, y / 1000) for x, y in points_nm], width_nm / 1000)


def slivers(layout, tone="lines"):
    settings = shipped().inspector.settings.model_copy(update={"tone": tone})
    return Survey.whole(Layer(saved(layout)), None, settings).slivers


def is_near(box, x_nm, y_nm):
    return box.within(Box.around(x_nm, y_nm, 2)).area > 0


UNSEEN = {
    "a lone hair in an empty tile": ([db.DBox(9, 0, 9.004, 0.0001)], (9002, 0)),
    "a gap": ([db.DBox(0.5001, 0, 0.9, 0.06)], (500, 30)),
    "a neck": ([db.DBox(0.5, 0.03, 0.505, 0.0301), db.DBox(0.505, 0, 0.9, 0.06)], (502, 30)),
    "a spike": ([db.DBox(0.2, 0.06, 0.2005, 0.09)], (200, 80)),
    "a dot": ([db.DBox(0.2, 0.2, 0.2035, 0.2035)], (202, 202)),
    "a pinhole": (
        [db.DPolygon(db.DBox(0, 0.2, 0.2, 0.3)).insert_hole(db.DBox(0.1, 0.25, 0.104, 0.254))],
        (102, 252),
    ),
    "corners that touch": ([db.DBox(0.5, 0.06, 0.9, 0.12)], (500, 60)),
    "corners that nearly touch": ([db.DBox(0.5002, 0.0602, 0.9, 0.12)], (500, 60)),
    "a point close to a wall": ([polygon((250, 60.3), (150, 160), (350, 160))], (250, 60)),
    "a wire of no width": ([path(0, (200, 30), (200, 330)), LINE.moved(0, 0.3)], (200, 200)),
    "a point of no size": ([db.DBox(0.2, 0.2, 0.2, 0.2)], (200, 200)),
}
SOUND = {
    "a nick": [db.DBox(0.5, 0, 0.501, 0.055), db.DBox(0.501, 0, 0.9, 0.06)],
    "a bump": [db.DBox(0.2, 0.06, 0.2005, 0.066)],
    "sharp corners": [polygon((0, 200), (300, 200), (0, 370))],
    "a circle": [db.DPolygon.ellipse(db.DBox(0, 0.2, 0.12, 0.32), 500)],
    "a staircase": [db.DBox(0, 0.2 + n / 1000, 0.15 - n / 1000, 0.201 + n / 1000) for n in range(80)],
    "a bent path": [path(60, (0, 200), (300, 200), (500, 400), (500, 600))],
    "a line of no width on a shape": [path(0, (0, 0), (500, 0)), path(0, (0, 30), (500, 30))],
    "shapes that abut": [db.DBox(0.2, 0.06, 0.26, 0.4), db.DBox(0.26, 0.2, 0.6, 0.26)],
}


@pytest.mark.parametrize(("shapes", "place_nm"), UNSEEN.values(), ids=UNSEEN)
def test_what_is_too_fine_to_see_is_found_and_does_not_pass(shapes, place_nm):
    layout = placed_once([LINE, *shapes], dbu_nm=0.1)
    (found,) = slivers(layout)
    assert is_near(found, *place_nm)
    assert inspect(saved(layout)).verdict in (Verdict.REVIEW, Verdict.FAIL)
    assert slivers(placed_once([LINE, *shapes], db.DCplxTrans(1, 31, True, 0, 0), dbu_nm=0.1))


@pytest.mark.parametrize("degrees", [0, 17, 45])
@pytest.mark.parametrize("shapes", SOUND.values(), ids=SOUND)
def test_ordinary_drawing_has_no_slivers(shapes, degrees):
    assert not slivers(placed_once([LINE, *shapes], db.DCplxTrans(1.1, degrees, False, 0.0033, 0), 0.1))


@pytest.mark.parametrize("dbu_nm", [1, 0.1])
@pytest.mark.parametrize("degrees", [9, 30, 45, 73])
def test_flattening_at_a_slant_leaves_no_crack_and_closes_no_gap(degrees, dbu_nm):
    def flattened(gap_um):
        teeth = [db.DBox(x, 0.06 + gap_um, x + 0.06, 0.4) for x in (0.05, 0.2, 0.35)]
        layout = placed_once([LINE, *teeth], db.DCplxTrans(1, degrees, False, 0, 0), dbu_nm)
        layout.top_cell().flatten(True)
        return inspect(saved(layout)).verdict

    assert flattened(0) == Verdict.PASS
    assert flattened(2 * dbu_nm / 1000) in (Verdict.REVIEW, Verdict.FAIL)


def test_a_sliver_is_named_marked_and_drawn():
    outcome = inspect(flat([(0, 0, 500, 60), (500.01, 0, 900, 60)], dbu_nm=0.01))
    assert (outcome.verdict, outcome.cause) == (Verdict.REVIEW, "sliver")
    assert outcome.findings["slivers_um"] == [pytest.approx([0.5, 0, 0.5, 0.06], abs=0.001)]
    assert b"<category>sliver</category>" in pictures.attachments(outcome)[".lyrdb"]
    pictures.draw(outcome)["Risk map"].savefig(io.BytesIO(), dpi=30)


def test_a_sliver_outside_the_region_does_not_count():
    content = flat([(0, 0, 500, 60), (0, 300, 500, 301)])
    assert inspect(content, region="0,0,0.5,0.1").verdict == Verdict.PASS


def test_slivers_are_found_in_either_tone_and_in_every_copy():
    layout = array_of([(0, 0, 100, 60), (100.1, 0, 200, 60)], (9000, 9000), (4, 4), dbu_nm=0.1)
    assert len(slivers(layout)) == len(slivers(layout, "spaces")) == 16


@pytest.mark.parametrize("dbu_nm", [1, 20])
def test_cutting_a_slanted_line_into_blocks_leaves_no_sliver_and_keeps_its_area(dbu_nm):
    layout = placed_once([polygon((0, 0), (0, 80), (40_000, 7080), (40_000, 7000))], dbu_nm=dbu_nm)
    survey = Survey.whole(Layer(saved(layout)), None, shipped().inspector.settings)
    assert (survey.slivers, survey.drawn_area_um2) == ([], pytest.approx(3.2, rel=2e-4))
