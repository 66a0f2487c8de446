import csv
from collections import defaultdict

import numpy as np
import pytest
from klarf_reader.klarf import Klarf

from fabinspect.cli.filters import moment
from fabinspect.errors import InputError
from fabinspect.exports.files import selected, write_csv, write_klarf
from fabinspect.store.search import Filter
from tests.service.supervision.line import Line, scan
from tests.system.rig import fabinspect

ODD_NAMES = [
    "0012",
    "1E5",
    "NA",
    "<b>7</b>",
    "../x",
    "a,b",
    'x"; EndOfFile;\nLotID "y',
    "' OR 1=1 --",
    "ロット",
]
FORMULAS = ["=1+2", "+1", "-1", "@SUM(A1)", "\t=1", " =1"]


@pytest.fixture
def line(tmp_path):
    return Line(tmp_path)


def as_csv(line, **wanted):
    out = line.config_file.with_name("out.csv")
    list(write_csv(line.db, Filter(**wanted), out))
    with out.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def as_klarf(line, **wanted):
    """As klarf-reader reads it, with what the user was told."""
    out = line.config_file.with_name("out.klarf")
    notes = list(write_klarf(line.db, Filter(**wanted), out, line.config.layout))
    return Klarf.load_from_file(out), " ".join(notes)


def test_a_row_a_measurement_with_each_layer_and_no_formula(line):
    layers = {"thickness_nm": [25.5, 30.0], "outlier_layers": [2, 1]}
    line.measure(id="film", value=-1.5, findings=layers, site={"x_mm": -3, "y_mm": 0})
    line.add(scan([(1, 2)] * 3, id="scan"))
    for text in ODD_NAMES + FORMULAS:
        line.measure("invalid", id=text, lot=text, reason=text)

    film, frames, *odd = as_csv(line)

    wanted = (
        "id",
        "site_x_mm",
        "thickness_nm",
        "thickness_nm_1",
        "thickness_nm_2",
        "outlier_layers",
        "defects",
    )
    assert [film[column] for column in wanted] == ["film", "-3.0", "-1.5", "25.5", "30.0", "2 1", ""]
    assert (frames["defects"], frames["thickness_nm"]) == ("3", "")
    for column in ("id", "lot", "reason"):
        assert [row[column] for row in odd] == ODD_NAMES + [f"'{text}" for text in FORMULAS]


def test_layers_stay_together_when_stacks_differ(line):
    for layers in (1, 3):
        line.measure(findings={"thickness_nm": [1.0] * layers, "residual": 0.1})

    assert list(as_csv(line)[0])[-4:] == ["thickness_nm_1", "thickness_nm_2", "thickness_nm_3", "residual"]


def test_filters_match_text_exactly_and_go_on_past_a_batch(line):
    for lot in [*ODD_NAMES, "12"]:
        line.measure(lot=lot, wafer="07", measured_at="2027-01-02T10:00:00Z")
    for _ in range(450):
        line.measure(tool="u", lot="12", wafer="7", measured_at="2027-01-01T10:00:00Z")

    assert [[row["lot"] for row in as_csv(line, lot=lot)] for lot in ODD_NAMES] == [
        [lot] for lot in ODD_NAMES
    ]
    assert len(as_csv(line, wafer="7")) == len(as_csv(line, tool="u", lot="12")) == 450
    assert (
        len(as_csv(line, since=moment("2027-01-02T11:00+01:00")))
        == len(as_csv(line, since=moment("2027-01-02")))
        == 10
    )


def test_names_that_lost_their_leading_zeros_are_recognised(line):
    line.measure(lot="0012", wafer="07")

    with pytest.raises(InputError, match="did you mean lot '0012', wafer '07'"):
        selected(line.db, Filter(lot="12", wafer="7"))
    with pytest.raises(InputError, match=r"lot '0012', wafer '8'$"):
        selected(line.db, Filter(lot="0012", wafer="8"))


def test_the_command_needs_no_agent_and_says_when_nothing_matches(line, tmp_path):
    line.measure(lot="A")
    out = tmp_path / "new/out.csv"

    def export(form, *options):
        run = fabinspect("export", line.config_file, "--format", form, "--out", out, *options)
        return run.returncode, run.stderr

    assert export("csv", "--lot", "a") == (2, "error: no results match lot 'a'\n")
    assert "--since must be like" in export("csv", "--since", "yesterday")[1]
    assert "export them as CSV" in export("klarf")[1]
    assert not out.exists()
    assert export("csv", "--since", "1h") == (0, f"{out}: 1 measurement\n")
    assert fabinspect("export", line.config_file, "--out", out).returncode == 0
    assert "give --format" in fabinspect("export", line.config_file, "--out", tmp_path / "out").stderr


@pytest.mark.parametrize(
    ("name", "counts"), [("QUU_NUU.000", [56, 36, 95]), ("LAA_FAA_LAA-01.000", [12_263])]
)
@pytest.mark.parametrize("placed_by", ["die", "origin"])
def test_a_real_file_played_as_scans_comes_back_with_its_dies_and_places(
    tmp_path, data, name, counts, placed_by
):
    real = Klarf.load_from_file(data / "quality/klarf" / name)
    pitch = np.array([real.die_pitch.x, real.die_pitch.y]) / 1000
    centre = (
        np.array([real.wafers[0].sample_center_location.x, real.wafers[0].sample_center_location.y]) / 1000
    )
    line = Line(
        tmp_path, f"wafer = {{ diameter_mm = 200, die_mm = {pitch.tolist()}, centre_mm = {centre.tolist()} }}"
    )
    for wafer in real.wafers:
        dies = defaultdict(list)
        for defect in wafer.defects:
            dies[defect.x_index, defect.y_index].append((defect.x_rel, defect.y_rel))
        for die, defects in dies.items():
            x_mm, y_mm = die * pitch - centre
            place = {"die": {"x": die[0], "y": die[1]}, "origin": {"x_mm": x_mm, "y_mm": y_mm}}[placed_by]
            line.add(scan(defects, lot=real.lot_id, wafer=wafer.id, **{placed_by: place}))

    ours, _ = as_klarf(line)

    assert (ours.lot_id, ours.sample_size) == (real.lot_id, 200)
    assert [wafer.summary.number_of_defects for wafer in ours.wafers] == counts
    for written, original in zip(ours.wafers, real.wafers, strict=True):
        found, expected = (
            np.array(sorted((d.x_index, d.y_index, *np.round(d.point, 3)) for d in wafer.defects))
            for wafer in (written, original)
        )
        assert (written.id, written.summary.number_of_def_dies) == (
            original.id,
            original.summary.number_of_def_dies,
        )
        np.testing.assert_allclose(found, expected, rtol=0, atol=1.1e-3)


def test_a_scan_with_no_wafer_context_lies_in_die_0_0(line):
    line.add(scan([(12.5, 3.25)], area_um2=5e7))

    [wafer] = as_klarf(line)[0].wafers

    assert [(d.x_index, d.y_index, d.x_rel, d.y_rel, d.point) for d in wafer.defects] == [
        (0, 0, 12.5, 3.25, (12.5, 3.25))
    ]
    assert wafer.summary.defect_density == 2


def test_with_no_pitch_one_die_covers_the_wafer_and_the_user_is_told(line):
    line.add(scan([(1, 2)], origin={"x_mm": -100, "y_mm": 50}, die={"x": -4, "y": 2}))
    line.add(
        scan([], findings={"defects": [{"class": "new", "x_px": 7, "y_px": 9}]}, site={"x_mm": 0, "y_mm": 0})
    )

    content, notes = as_klarf(line)

    assert [(d.x_index, d.x_rel > 0, d.point) for d in content.wafers[0].defects] == [
        (0, True, (-99_999, 50_002)),
        (0, True, (7, 9)),
    ]
    assert "die pitch is not known" in notes
    assert "size of a pixel is not known" in notes


def test_a_clean_wafer_is_listed_and_an_unread_one_is_not(line):
    line.add(scan([], lot="A", wafer="01"))
    line.add(scan([], verdict="review", lot="A", wafer="02"))
    line.measure("invalid", lot="A", wafer="03", kind="frames")

    content, notes = as_klarf(line)

    assert [(wafer.id, wafer.defects) for wafer in content.wafers] == [("01", [])]
    assert "failed readings left out: 2" in notes


def test_several_lots_need_a_folder_and_no_name_breaks_a_record_or_becomes_a_path(line, tmp_path):
    for lot in ODD_NAMES:
        line.add(scan([(1, 2)], lot=lot, wafer=lot))
    with pytest.raises(InputError, match="choose with --tool and --lot"):
        as_klarf(line)

    list(write_klarf(line.db, Filter(), tmp_path / "lots", line.config.layout))

    read = [Klarf.load_from_file(file) for file in sorted((tmp_path / "lots").iterdir())]
    assert [content.lot_id for content in read[:6]] == ODD_NAMES[:6]
    assert read[6].lot_id == "x%22%3B EndOfFile%3B%0ALotID %22y"
    assert [len(content.wafers[0].defects) for content in read] == [1] * len(ODD_NAMES)
