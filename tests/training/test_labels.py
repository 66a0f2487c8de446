import pytest

from fabinspect.errors import InputError
from fabinspect.quality.labels import Marking
from fabinspect_training.labels import read_labels


@pytest.fixture
def read(tmp_path):
    (tmp_path / "sites").mkdir()
    for name in "abcd":
        (tmp_path / "sites" / f"{name}.csv").touch()

    def read(text):
        (tmp_path / "labels.csv").write_text(text)
        return read_labels(tmp_path / "labels.csv")

    return read


def test_a_european_spreadsheet_from_windows_is_read(read, tmp_path):
    [sample] = read("TEM results\n\nFile;Lot;Wafer;Layer 1 (nm);Defects\nsites\\a.csv;0012;07;101,021;\n")
    assert (sample.file, sample.lot, sample.wafer) == (tmp_path / "sites" / "a.csv", "0012", "07")
    assert sample.number("layer_1_nm") == 101.021
    assert sample.path("defects") is None
    assert sample.where.endswith("labels.csv, row 4")


def test_a_group_is_one_wafer_of_one_lot(read):
    rows = ["a.csv,L1,01", "b.csv,L1,01", "b.csv,L2,01", "c.csv,L1,", "d.csv,L1,"]
    groups = [sample.group for sample in read("file,lot,wafer\n" + "".join(f"sites/{row}\n" for row in rows))]
    assert groups[0] == groups[1]
    assert len(set(groups)) == 4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,x\nsites/a.csv,1", "no column file; its columns are name, x"),
        ("file,x\n", "no rows"),
        ("file,x\nsites/a.csv,1\nsites/gone.csv,1", r"row 3: there is no file .*gone\.csv"),
        (f"file,x\n{'a' * 5000},1", "row 2: there is no file"),
        ("file,x\n,1", "row 2: file is empty"),
        ("file,x,X\nsites/a.csv,1,2", "more than one column x"),
        ("file,y\nsites/a.csv,1", "row 2: the labels need a column x"),
        ("file,x\nsites/a.csv,#DIV/0!", "row 2: x is '#DIV/0!'"),
    ],
    ids=lambda value: value[:30],
)
def test_unusable_labels_are_refused_with_the_row_and_the_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        [sample.number("x") for sample in read(text)]


def test_a_class_may_be_typed_in_words_and_an_empty_cell_means_clean(read, tmp_path):
    marking = Marking("defects", ("x_px", "y_px"), lambda _: 1, ["parallel_bridge"])
    (tmp_path / "marks.csv").write_text("X (px);Y (px);Class\n1,5;2;Parallel Bridge\n")

    marked, clean = read("file,defects\nsites/a.csv,marks.csv\nsites/b.csv,\n")

    assert marked.marks(marking) == [{"x_px": 1.5, "y_px": 2, "class": "parallel_bridge"}]
    assert clean.marks(marking) == []
