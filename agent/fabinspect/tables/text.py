"""From a file to its lines, and from lines to cells."""

import csv
from collections.abc import Iterator, Sequence
from io import IncrementalNewlineDecoder
from math import inf
from pathlib import Path

from charset_normalizer import from_bytes

from fabinspect.errors import InputError
from fabinspect.tables.numerals import is_number

MAX_BYTES = 64 * 2**20
MAX_LINES = 1_000_000
MAX_TITLE_LINES = 200
MAX_TITLE_CHARACTERS = 500_000
# A table has too few words to judge its language by, so the first of these that decodes it is taken.
ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
SPACES = " "  # as a separator: any run of blanks
REMARK = "# "
SEPARATORS = (",", ";", "\t", "|", SPACES)


def read_lines(path: Path) -> list[str]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} is larger than {MAX_BYTES // 2**20} MB, the limit for a table")
    decoded = from_bytes(
        content, steps=1, chunk_size=1, threshold=inf, cp_isolation=ENCODINGS, preemptive_behaviour=False
    )
    text = str(decoded.best())
    if "\0" in text and "\0\0" in text:  # one character is found far sooner than two
        raise InputError(f"{path} is not text: export it as text, or save it as CSV")
    text = IncrementalNewlineDecoder(None, translate=True).decode(text, final=True)
    lines = text.split("\n", MAX_LINES + 1)
    if len(lines) > MAX_LINES + 1:
        raise InputError(f"{path} has more than {MAX_LINES:,} lines, the limit for a table")
    if not any(map(str.strip, lines)):
        raise InputError(f"{path} is empty")
    return lines


def opening(lines: Sequence[str]) -> list[str]:
    """The first lines of a file, among which its header must be."""
    return "\n".join(lines[:MAX_TITLE_LINES])[:MAX_TITLE_CHARACTERS].split("\n")


def separator_of(line: str) -> str:
    """What separates the numbers in a line of data."""

    def numbers_less_words(separator: str) -> int:
        return sum(1 if is_number(cell) else -1 for cell in cells_of(line, separator) if cell)

    return max(SEPARATORS, key=numbers_less_words)


def holds_data(line: str, separator: str) -> bool:
    return bool(line.strip(f'{separator} \t"')) and not line.startswith(REMARK)


def split_rows(
    source: Path, lines: Sequence[str], separator: str, start: int
) -> Iterator[tuple[int, list[str]]]:
    """The number and the cells of each row that is neither empty nor a `# remark`."""
    trimmed = (" ".join(line.split()) if separator == SPACES else line.rstrip() for line in lines[start:])
    ended = (line + "\n" for line in trimmed)
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=True)
    number = start + 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)) and not lines[number - 1].startswith(REMARK):
                yield number, cells
            number = start + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{source}, row {number}: its quotes or its length are wrong ({error})") from None


def cells_of(line: str, separator: str) -> list[str]:
    line = line[: csv.field_size_limit()]
    if separator == SPACES:
        line = " ".join(line.split()).replace(" (", "(").replace(" [", "[")  # a unit stays with its name
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]
