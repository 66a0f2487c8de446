import csv
import io
import time

import numpy as np
import pytest

from fabinspect.errors import InputError
from fabinspect.inspectors.frames.simulator.dies import random_pair
from fabinspect.store import retention
from tests.labelling.desk import Desk, read_rows, spectrum


@pytest.fixture
def desk(tmp_path):
    desk = Desk(tmp_path, "oxide-on-si")
    for name, thickness_nm, wafer, x_mm in [("a", 100, "01", 0), ("b", 104, "01", 50), ("=c", 30, "02", 0)]:
        desk.measure(
            name, spectrum(desk.model, thickness_nm), lot="0012", wafer=wafer, site={"x_mm": x_mm, "y_mm": 0}
        )
    return desk


def stored(desk):
    return dict(desk.db.execute("SELECT id, error FROM labels JOIN results ON key = result"))


def test_labels_find_their_measurements_by_id_or_place_and_come_back_with_the_very_readings(desk):
    desk.label(
        "ID;Lot;Wafer;x (mm);y (mm);Layer 1 (nm)\na;;;;;100,5\n;0012;01;50,1;0;103\n;0012;02;;;30 nm\n"
    )

    assert stored(desk) == pytest.approx({"a": 0.5, "b": 1, "=c": 0}, abs=0.05)
    rows = desk.export()
    assert [(row["id"], row["lot"], row["wafer"], row["layer_1_nm"]) for row in rows] == [
        ("a", "0012", "01", "100.5"),
        ("b", "0012", "01", "103.0"),
        ("'=c", "0012", "02", "30.0"),
    ]
    again = desk.model.inspect(desk.folder / "export" / rows[0]["file"])
    assert again.findings == desk.model.inspector.score(spectrum(desk.model, 100)).findings
    assert "0 labelled, 3 already so" in desk.labels("import", desk.folder / "export/labels.csv")
    assert [row["id"] for row in desk.export("newest", "--wafers", 1)] == ["'=c"]
    with pytest.raises(InputError, match="exists already"):
        desk.export()


def test_every_faulty_row_is_listed_and_nothing_is_imported(desk):
    rows = {
        "a,,,100,": None,
        "gone,,,100,": "no stored measurement with the id 'gone'",
        "a,,,101,": "layer_1_nm is 101.0 here and 100.0 in an earlier row",
        "b,,,1040,": "outside 0 to 550 nm: is it in angstroms",
        "b,,,0.104,": "is it in micrometres",
        "=c,,,300,": "is it in angstroms? If it is right, write 300 nm",
        "b,,,0.1 um,": "not a finite number",
        "b,,,-3,": "outside 0 to 550",
        "b,,,,maybe": "decision",
        ",0012,01,100,": "was measured 2 times (a, b)",
        ",0012,,100,": "needs an id, or a lot and a wafer",
    }
    with pytest.raises(InputError) as refusal:
        desk.label("\n".join(["id,lot,wafer,layer_1_nm,decision", *rows]))

    listed = str(refusal.value).splitlines()[1:]
    for number, (line, problem) in enumerate(zip(listed, list(rows.values())[1:], strict=True), 3):
        assert line.startswith(f"  row {number}: ")
        assert problem in line
    assert not stored(desk)


@pytest.mark.parametrize(
    ("header", "problem"),
    [
        ("id,Layer 1 (Å)", "convert it to the unit of layer_1_nm"),
        ("id,layer_1", "convert it to the unit of layer_1_nm"),
        ("id,thickness", "has no labels.*layer_1_nm"),
        ("file,layer_1_nm", "needs a column id"),
        ("id,layer_1_nm,model_sha256", "the model's own answer"),
        ("id,id", "more than one column id"),
    ],
)
def test_a_wrong_column_is_named(desk, header, problem):
    with pytest.raises(InputError, match=problem):
        desk.label(f"{header}\na,100\n")


def test_a_stored_label_is_added_to_and_changed_only_on_purpose(desk):
    desk.label("id,decision\na,FAIL\n")
    with pytest.raises(InputError, match="no labelled measurements"):
        desk.export()
    desk.label("id,layer_1_nm\na,100\n")
    with pytest.raises(InputError, match=r"row 2: layer_1_nm is 99.0 here and 100.0 .*--replace"):
        desk.label("id,layer_1_nm\na,99\n")
    desk.label("id,layer_1_nm\na,99\n", "--replace")

    [row] = desk.export()
    assert (row["decision"], row["layer_1_nm"]) == ("fail", "99.0")


def test_a_label_keeps_its_measurement_from_retention_until_it_is_removed(desk):
    def left_in_ten_years():
        while (
            retention.prune(desk.db, retention.Retention(), time.time() + 3650 * retention.DAY_S) is not None
        ):
            pass
        return [name for (name,) in desk.db.execute("SELECT id FROM results")]

    desk.label("id,layer_1_nm\na,100\nb,104\n")
    assert left_in_ten_years() == ["a", "b"]
    desk.labels("remove", "a")
    assert left_in_ten_years() == ["b"]
    assert len(desk.export()) == 1


def test_reviews_and_then_the_least_certain_are_suggested_in_a_table_that_imports(desk):
    desk.measure("borderline", spectrum(desk.model, 110))
    desk.measure("strange", spectrum(desk.model, 100, noise=0.06))
    desk.label("id,decision\na,pass\n")

    sheet = desk.labels("suggest")
    ids = [row["id"] for row in csv.DictReader(io.StringIO(sheet))]
    assert (ids[:2], sorted(ids[2:])) == (["strange", "borderline"], ["'=c", "b"])
    assert "1 labelled, 0 already so, 3 rows left blank" in desk.label(sheet.replace(",,\n", ",fail,\n", 1))


def test_defects_are_given_whole_or_as_missed_and_a_passed_sample_is_clean(tmp_path):
    desk, rng = Desk(tmp_path, "die-to-die"), np.random.default_rng(1)
    pairs = {
        name: random_pair(rng, defects=count)[0]
        for name, count in [("a", 2), ("b", 0), ("c", 0), ("d", 0), ("e", 0)]
    }
    results = {name: desk.measure(name, pair) for name, pair in pairs.items()}
    sure = sum(defect["certain"] for defect in results["a"].findings["defects"])
    (tmp_path / "b.csv").write_text("x_px,y_px,class,width_nm\n5,6,Particle,40\n")

    text = (
        "id,decision,defects,x_px,y_px\na,,,-90,-90\na,,,-90,-80\nb,,b.csv,,\nc,pass,,,\nd,,,,\ne,fail,,,\n"
    )
    desk.label(text)

    assert stored(desk) == {"a": 2, "b": 1, "c": 0, "d": 0, "e": None}
    assert "0 labelled" in desk.label(text)
    a, b, c, d = desk.export()
    assert len(read_rows(tmp_path / "export" / a["defects"])) == sure + 2 > 2
    assert read_rows(tmp_path / "export" / b["defects"]) == [
        {"x_px": "5.0", "y_px": "6.0", "class": "particle", "width_nm": "40.0"}
    ]
    assert (c["defects"], d["defects"]) == ("", "")
    with pytest.raises(InputError, match="row 2: y_px is empty"):
        desk.label("id,x_px,y_px\nc,4,\n")
