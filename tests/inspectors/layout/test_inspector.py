import io
import json
import pickle

import joblib
import klayout.db as db
import klayout.rdb as rdb
import numpy as np
import pytest

from fabinspect.inspection import Verdict, drive, replay
from fabinspect.inspectors.layout import demo, pictures
from fabinspect.inspectors.layout.geometry.layer import Layer
from fabinspect.inspectors.layout.geometry.strokes import box, disc, write
from fabinspect.inspectors.layout.inspector import LayoutInspector
from fabinspect.inspectors.layout.scan import survey
from fabinspect.inspectors.layout.scan.grid import Grid
from fabinspect.inspectors.layout.simulator import grating
from tests.inspectors.layout.layouts import array_of, flat, inspect, new_layout, saved, shipped, tally

GAP_AND_NECK = [(0, 0, 200, 60), (204, 0, 400, 60), (400, 28, 450, 32), (450, 0, 600, 60)]


def hotspots(content, **options):
    return inspect(content, **options).findings["hotspots"]


@pytest.mark.parametrize(("width_nm", "degrees"), [(60, 0), (60, 90), (60, 45), (18, 0), (100, 20)])
def test_lines_and_spaces_pass(width_nm, degrees):
    strokes, _ = grating(
        np.random.default_rng(0), width_nm=width_nm, space_nm=width_nm, size_nm=3000, degrees=degrees
    )
    outcome = inspect(write(strokes, "TOP"))
    assert (outcome.verdict, outcome.findings["scanned_fraction"]) == (Verdict.PASS, 1)


@pytest.mark.parametrize(
    ("width_nm", "space_nm", "degrees"),
    [(60, 60, 0), (60, 60, 90), (20, 20, 0), (45, 200, 45), (90, 50, 200)],
)
def test_planted_gaps_and_necks_are_found(width_nm, space_nm, degrees):
    rng = np.random.default_rng(degrees)
    strokes, faults = grating(rng, 30, width_nm=width_nm, space_nm=space_nm, size_nm=4000, degrees=degrees)
    assert tally(faults, hotspots(write(strokes, "TOP"))) == (30, 0)


def test_faults_on_tile_borders_and_corners_are_found_once():
    frame = [(0, 0, 60, 60), (4400, 4400, 4460, 4460)]
    x, y = Grid.over(Layer(flat(frame))).tile((1, 1))[:2]
    faults = [
        (x, y, "bridge"),
        (x, 600, "pinch"),
        (x + 7, 1000, "bridge"),
        (600, y, "pinch"),
        (1200, y - 9, "bridge"),
    ]
    boxes = list(frame)
    for x, y, kind in faults:
        half = 2 if kind == "bridge" else 25
        boxes += [(x - 150, y - 30, x - half, y + 30), (x + half, y - 30, x + 150, y + 30)]
        boxes += [(x - half, y - 2, x + half, y + 2)] * (kind == "pinch")
    found = hotspots(flat(boxes))
    assert (len(found), tally(faults, found)) == (5, (5, 0))


def test_a_long_gap_is_one_hotspot_at_its_middle():
    (hotspot,) = hotspots(flat([(0, 0, 7000, 60), (0, 64, 7000, 124)]))
    assert (hotspot["x_um"], hotspot["y_um"]) == pytest.approx((3.5, 0.062), abs=0.04)
    assert hotspot["box_um"][::2] == pytest.approx([0, 7], abs=0.03)
    assert (hotspot["class"], hotspot["stage"]) == ("bridge", "exposure")


@pytest.mark.parametrize("diameter_nm", [600, 3000])
def test_a_ring_is_marked_on_the_ring(diameter_nm):
    ring = [disc(0, 0, diameter_nm + 4, 200), disc(0, 0, diameter_nm - 4, 200, erases=True)]
    (hotspot,) = hotspots(write(ring, "TOP"))
    assert np.hypot(hotspot["x_um"], hotspot["y_um"]) * 1000 == pytest.approx(diameter_nm / 2, abs=40)


@pytest.mark.parametrize("size_nm", [8, 9])
def test_a_pinhole_that_closes_is_a_bridge(size_nm):
    holes = [box(x, 0, size_nm, size_nm, erases=True) for x in (-301, -100, 101, 302)]
    assert [h["class"] for h in hotspots(write([box(0, 0, 900, 100), *holes], "TOP"))] == ["bridge"] * 4


def test_a_wide_pad_voids_in_the_imprint():
    (hotspot,) = hotspots(flat([(0, 0, 900, 900)]))
    assert (hotspot["class"], hotspot["stage"]) == ("void", "imprint")


@pytest.mark.parametrize("degrees", [0, 90])
def test_hierarchy_format_and_units_change_nothing(degrees):
    answers = []
    for dbu_nm, file_format, flatten in [
        (1, "GDS2", 0),
        (1, "OASIS", 1),
        (0.1, "OASIS", 0),
        (0.1, "GDS2", 1),
    ]:
        layout = array_of(GAP_AND_NECK, (700, 300), (7, 4), dbu_nm=dbu_nm, degrees=degrees)
        layout.top_cell().flatten(-flatten, True)
        answers.append(inspect(saved(layout, file_format)).findings)
    assert answers[0]["counts"] == {"bridge": 28, "pinch": 28, "void": 0}
    assert all(answer == answers[0] for answer in answers)


def test_a_turned_array_and_its_flattened_copy_have_the_same_risk():
    layout = array_of(GAP_AND_NECK, (700, 300), (3, 3), degrees=30)
    as_array = hotspots(saved(layout))
    layout.top_cell().flatten(True)
    places = [(h["x_um"] * 1000, h["y_um"] * 1000, h["class"]) for h in as_array]
    assert tally(places, hotspots(saved(layout))) == (18, 0)


def test_a_65_nm_square_has_the_same_risk_in_any_unit():
    coarse, fine = (inspect(flat([(0, 0, 65, 65)], dbu_nm)) for dbu_nm in (1, 0.1))
    assert (coarse.verdict, coarse.findings) == (Verdict.PASS, fine.findings)


def test_repeated_geometry_is_scored_once():
    findings = inspect(saved(array_of([(0, 0, 70, 70)], (430, 370), (70, 70)))).findings
    assert findings["tiles"] > 150 > 20 > findings["distinct_tiles"]


def test_a_region_limits_the_area_and_the_hotspots():
    findings = inspect(flat(GAP_AND_NECK), region="0.3,-1,1,1").findings
    assert [h["class"] for h in findings["hotspots"]] == ["pinch"]
    assert findings["area_um2"] == pytest.approx((250 * 60 + 50 * 4) / 1e6)


def test_a_stopped_scan_never_passes_and_keeps_what_it_found():
    clean = inspect(saved(array_of([(0, 0, 70, 70)], (430, 370), (70, 70))), stop=True)
    assert clean.verdict == Verdict.INCOMPLETE
    assert 0 < clean.findings["scanned_fraction"] < 1
    assert clean.findings["area_um2"] == pytest.approx(70**4 / 1e6, rel=1e-4)
    steps = []
    faulty = inspect(saved(array_of(GAP_AND_NECK, (1000, 1000), (30, 30))), stop=True, on_step=steps.append)
    assert faulty.verdict == Verdict.FAIL
    assert 0 < len(faulty.findings["hotspots"]) < 1800
    assert steps[-1].failure
    assert "stopped" in faulty.reason


def test_a_stopped_survey_estimates_the_area(monkeypatch):
    monkeypatch.setattr(survey, "EDGES_A_PAUSE", 20_000)
    outcome = inspect(saved(array_of([(0, 0, 70, 70)], (430, 370), (400, 400))), stop=True)
    assert (outcome.verdict, outcome.findings["area_is_estimate"]) == (Verdict.INCOMPLETE, True)
    assert outcome.findings["area_um2"] == pytest.approx(400**2 * 0.0049, rel=0.02)
    assert 0 < outcome.findings["scanned_fraction"] < 0.1
    assert pictures.draw(outcome)


def test_pauses_in_the_survey_change_nothing(monkeypatch):
    content = saved(array_of(GAP_AND_NECK, (9000, 9000), (5, 5)))
    unbroken = inspect(content).findings
    monkeypatch.setattr(survey, "EDGES_A_PAUSE", 1)
    assert inspect(content).findings == unbroken


def test_no_submission_is_incomplete():
    assert drive(shipped().inspector, replay([])).verdict == Verdict.INCOMPLETE


@pytest.mark.parametrize(("size_nm", "pitch_nm"), [(1, 2), (4, 8), (3, 9)])
def test_geometry_finer_than_any_trained_on_is_for_review(size_nm, pitch_nm):
    outcome = inspect(saved(array_of([(0, 0, size_nm, 500)], (pitch_nm, 1000), (500 // pitch_nm, 1))))
    assert (outcome.verdict, outcome.findings["hotspots"]) == (Verdict.REVIEW, [])
    assert outcome.misfit > 1


def test_the_other_tone_swaps_the_classes():
    inspector = LayoutInspector(shipped().bundle)
    inspector.settings = inspector.settings.model_copy(update={"tone": "spaces"})
    lines = [(0, y, 600, y + 60) for y in (-120, 120)]
    found = hotspots(flat(GAP_AND_NECK + lines), inspector=inspector)
    assert tally([(202, 30, "pinch"), (425, 30, "bridge")], found) == (2, 0)


def test_threads_and_travelling_tasks_change_nothing():
    content = write(grating(np.random.default_rng(1), 10, size_nm=3000)[0], "TOP")
    inspector = LayoutInspector(shipped().bundle)
    inspector.risk_network = pickle.loads(pickle.dumps(inspector.risk_network))
    with joblib.parallel_config(n_jobs=2):
        assert hotspots(content, inspector=inspector) == hotspots(content)


@pytest.mark.parametrize(
    ("name", "layer"),
    [("layouts/srambank_32b.gds", 19), ("layouts/gcd_45nm.gds", 11), ("hotspots/testcase3.oas", 1000)],
)
def test_faults_planted_in_a_real_layout_are_its_only_hotspots(data, name, layer):
    layout, rng = db.Layout(), np.random.default_rng(5)
    layout.read(data / "layout" / name)
    metal, nm = (
        db.Region(layout.top_cell().begin_shapes_rec(layout.layer(layer, 0))),
        round(1e-3 / layout.dbu),
    )
    wires = list(metal.width_check(80 * nm, False, db.Metrics.Projection, min_projection=90 * nm).each())
    faults, cuts = [], db.Region()
    for wire in (wires[index] for index in rng.permutation(len(wires))[:1000]):
        middle, kind = wire.bbox().center(), ("bridge", "pinch")[len(faults) % 2]
        if len(faults) < 100 and all(
            np.hypot(middle.x / nm - x, middle.y / nm - y) > 400 for x, y, _ in faults
        ):
            along = db.Trans(int(wire.first.dx() == 0), False, middle.x, middle.y)
            length = nm * (4 if kind == "bridge" else int(rng.integers(24, 60)))
            neck = db.Region(db.Box(length, 4 * nm) if kind == "pinch" else db.Box())
            cuts += (db.Region(db.Box(length, 80 * nm)) - neck).transformed(along) & db.Region(wire.bbox())
            faults.append((middle.x / nm, middle.y / nm, kind))
    planted = new_layout(1 / nm)
    planted.create_cell("TOP").shapes(planted.layer(1, 0)).insert(metal - cuts)
    assert tally(faults, hotspots(saved(planted))) == (100, 0)


def test_klayout_reads_the_markers_and_the_pictures_draw(tmp_path):
    outcome = inspect(write([box(0, 0, 100, 60), box(104, 0, 100, 60)], "A<&'$\\B$"))
    json.dumps(outcome.findings, allow_nan=False)
    (tmp_path / "m.lyrdb").write_bytes(pictures.attachments(outcome)[".lyrdb"])
    markers = rdb.ReportDatabase("")
    markers.load(str(tmp_path / "m.lyrdb"))
    (item,) = markers.each_item()
    assert markers.category_by_id(item.category_id()).name() == "bridge"
    assert next(item.each_value()).box().contains(db.DPoint(0.052, 0))
    figures = pictures.draw(outcome)
    assert list(figures) == ["Risk map", "Hotspots"]
    for figure in figures.values():
        figure.savefig(io.BytesIO(), dpi=30)
    assert not pictures.draw(inspect(b""))
    assert not pictures.attachments(inspect(b""))


@pytest.mark.parametrize("faulty", [False, True])
def test_the_demo_submitter(faulty):
    playback = demo.simulate(shipped().bundle, np.random.default_rng(0), faulty=faulty)
    assert drive(shipped().inspector, playback).verdict == (Verdict.FAIL if faulty else Verdict.PASS)
