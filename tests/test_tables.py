import pytest
from hypothesis import given
from hypothesis import strategies as st

from fabinspect.errors import InputError
from fabinspect.tables import read_table, text

PLAIN = "lot,width_nm\n0012,12.5\n1E5,1000.25\nNA,-3\n"


@pytest.fixture
def read(tmp_path):
    def read(content, required=("lot", "width_nm")):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, required)

    return read


SAVED = {
    "plain": PLAIN,
    "Windows": PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
    "remark after a byte-order mark": ("# 5 µm pitch\n" + PLAIN.replace("-", "\N{MINUS SIGN}")).encode(
        "utf-8-sig"
    ),
    "old Mac": PLAIN.replace("\n", "\r"),
    "Excel's Unicode text": PLAIN.replace(",", "\t").encode("utf-16"),
    "decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": 'lot,width_nm\n0012,"12,5"\n1E5,"1000,25"\nNA,-3',
    "thousands": 'lot,width_nm\n0012,12.5\n1E5,"1,000.25"\nNA,\N{MINUS SIGN}3',
    "German thousands": "lot;width_nm\n0012;12,5\n1E5;1.000,25\nNA;-3",
    "sep line": "sep=;\n" + PLAIN.replace(",", ";"),
    "title": "Report for week 3, by lot,\nLot,0012\n,\n" + PLAIN,
    "empty rows": PLAIN.replace("\n", ",\n  \n") + ",,\n",
    "words": PLAIN.replace("lot,width_nm", '"LOT", "Width (nm) "'),
    "units row": PLAIN.replace("_nm\n", "\n-,nm\n"),
    "units in cells": PLAIN.replace("12.5", "12.5 nm"),
    "aligned": "# lot  width (nm)\n  0012  12.5\n# a remark\n  1E5   1000.25\n  NA    -3\n",
    "Korean code page": ("웨이퍼 중심 측정\n" + PLAIN).encode("cp949"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(read, form):
    table = read(SAVED[form])
    assert table.texts("lot") == ["0012", "1E5", "NA"]
    assert table.numbers("width_nm").tolist() == [12.5, 1000.25, -3]


@pytest.mark.parametrize(
    ("word", "encoding"),
    [("Größe", "cp1252"), ("µm", "cp1252"), ("Å", "utf-8"), ("辆讲柧辟辆讲柧辟辆", "utf-8")],
)
def test_a_lone_word_keeps_its_letters(read, word, encoding):
    assert read(PLAIN.replace("NA", word).encode(encoding)).texts("lot")[2] == word


def test_semicolons_settle_what_a_comma_before_three_digits_means(read):
    assert read("lot;width_nm\na;101,021\nb;45,401").numbers("width_nm").tolist() == [101.021, 45.401]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('lot,width_nm\na,1\nb,"1,234"', r"row 3: width_nm is '1,234', which may be 1.234 or 1234"),
        ("lot;width_nm\na;1,5\nb;2,5\nc;1.234", r"row 4: width_nm is '1.234', which may be"),
        ("lot,width_nm\na,12,5", "row 2 has 3 cells for 2 columns: with decimal commas"),
        ("title\n\nlot,width_nm\n\na,NaN", "row 5: width_nm is 'NaN'"),
        ("lot,width_nm\na,1_0", "'1_0', which is not a finite number"),
        ("lot,width_nm\na,1e999", "not a finite number"),
        ("lot,width_nm\na,12 um", "'12 um', which is not"),
        ("lot,width_nm\nL1", "row 2: width_nm is empty"),
        ('lot,width_nm\n"a,1\nb,2', "row 2: its quotes"),
        ("lot,width\n-,Å\na,1", "no column width_nm; its columns are lot, width_a"),
        ("lot,width_nm,Width (nm)\na,1,2", "more than one column width_nm"),
        (" \n", "is empty"),
        (b"PK\x03\x04\x14\x00\x00\x00\x08\x00\xff", "is not text"),
    ],
)
def test_an_unusable_table_is_refused_with_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content).numbers("width_nm")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.csv: No such file"):
        read_table(tmp_path / "gone.csv")


def test_a_table_past_a_limit_is_refused(read, monkeypatch):
    with pytest.raises(InputError, match="more than 1,000,000 lines"):
        read(PLAIN + "\n" * text.MAX_LINES)
    with pytest.raises(InputError, match="too many for a table"):
        read("lot,width_nm" + "," * 16_000 + "\n" + "a,1\n" * 5_000)
    monkeypatch.setattr(text, "MAX_BYTES", 2**20)
    with pytest.raises(InputError, match="larger than 1 MB"):
        read(PLAIN + " " * 2**20)


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1), st.sampled_from(".,"))
def test_any_number_comes_back_exactly(tmp_path_factory, numbers, mark):
    path = tmp_path_factory.getbasetemp() / "numbers.csv"
    path.write_text("id;x\n" + "".join(f"a;{number!r}\n".replace(".", mark) for number in numbers))
    assert read_table(path, ("x",)).numbers("x").tolist() == numbers
