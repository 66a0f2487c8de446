"""Delimited text as people, instruments and spreadsheets save it. Cells are text until asked for."""

import csv
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from io import IncrementalNewlineDecoder
from itertools import chain, compress, count
from math import inf
from operator import itemgetter
from pathlib import Path

import numpy as np
from charset_normalizer import from_bytes
from numpy.typing import NDArray

from fabinspect.errors import InputError
from fabinspect.numerals import decimal_mark, is_number, parse_number, plain_numbers
from fabinspect.strict import MAX_QUOTED

MAX_BYTES = 64 * 2**20
MAX_LINES = 1_000_000
MAX_COLUMNS = 16_384  # a spreadsheet's
MAX_TITLE_LINES = 200
MAX_TITLE_CHARACTERS = 500_000
# A table has too few words to judge its language by, so the first of these that decodes it is taken.
ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
SPACES = " "  # as a separator: any run of blanks
REMARK = "# "
SEPARATORS = (",", ";", "\t", "|", SPACES)

_DIGITS_ALIKE = str.maketrans("123456789", "0" * 9)
_LETTER = re.compile(r"[^\W\deE]")  # but for the e of an exponent
_SYMBOLS = str.maketrans(
    {"%": " percent ", "°": " deg ", "μ": "u", "å": "a", "ψ": "psi", "δ": "delta", "λ": "lambda"}
)
_UNITS = {"nm", "um", "mm", "a", "angstrom", "angstroms", "ev", "deg", "degrees", "rad", "px", "percent"}

Cells = Sequence[str]


@dataclass(frozen=True)
class Table:
    source: Path
    columns: tuple[str, ...]  # as `column_key` spells them
    line_numbers: Sequence[int]
    separator: str
    cells: Callable[[], Sequence[Cells]]  # splitting every line takes longer than reading its numbers
    grid: NDArray[np.float64] | None = None  # [row, column], if every cell is a plain number

    def __len__(self) -> int:
        return len(self.line_numbers)

    @cached_property
    def rows(self) -> Sequence[Cells]:
        """Each is as long as `columns`."""
        return self.cells()

    def where(self, row_index: int) -> str:
        return f"{self.source}, row {self.line_numbers[row_index]}"

    def keep(self, wanted: Sequence[bool]) -> "Table":
        return replace(
            self,
            line_numbers=list(compress(self.line_numbers, wanted)),
            cells=lambda: list(compress(self.rows, wanted)),
            grid=None if self.grid is None else self.grid.compress(wanted, axis=0),
        )

    def texts(self, column: str) -> list[str]:
        return list(map(str.strip, map(itemgetter(self._position(column)), self.rows)))

    def numbers(self, column: str) -> NDArray[np.float64]:
        if (
            self.grid is not None
            and np.isfinite(numbers := self.grid[:, self._position(column)].copy()).all()
        ):
            return numbers
        cells, mark = self.texts(column), self.decimal_mark
        plain = plain_numbers(cells, "\t", mark)
        if plain is not None and plain.shape[1] == 1 and np.isfinite(plain).all():
            return plain.ravel()
        return np.array([number_in(cell, column, mark, self.where(row)) for row, cell in enumerate(cells)])

    @cached_property
    def decimal_mark(self) -> str:
        if "," not in "".join(map("".join, self.rows)):
            return "."
        return decimal_mark(map(str.strip, chain.from_iterable(self.rows)), self.separator)

    def _position(self, column: str) -> int:
        key = column_key(column)
        if key not in self.columns:
            raise InputError(f"{self.source} has no column {column}; its columns are {listed(self.columns)}")
        if self.columns.count(key) > 1:
            raise InputError(f"{self.source} has more than one column {column}: keep one")
        return self.columns.index(key)


def read_table(path: Path, required: Sequence[str] = ()) -> Table:
    """The table under the row that names most of the `required` columns. It may have no rows."""
    wanted = set(map(column_key, required))
    table = find_table(path, read_lines(path), wanted.__contains__)
    if missing := [name for name in required if column_key(name) not in table.columns]:
        raise InputError(f"{path} has no column {listed(missing)}; its columns are {listed(table.columns)}")
    return table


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
    lines = (
        IncrementalNewlineDecoder(None, translate=True).decode(text, final=True).split("\n", MAX_LINES + 1)
    )
    if len(lines) > MAX_LINES + 1:
        raise InputError(f"{path} has more than {MAX_LINES:,} lines, the limit for a table")
    if not any(map(str.strip, lines)):
        raise InputError(f"{path} is empty")
    return lines


def find_table(source: Path, lines: Sequence[str], is_wanted: Callable[[str], bool]) -> Table:
    """The table under the likeliest header: the line with most wanted names, then with most names."""
    best, header, separator = (-1, False, 0), 0, ","
    first_lines = opening(lines)
    shapes = "\n".join(first_lines).translate(_DIGITS_ALIKE).split("\n")
    for index in map(shapes.index, dict.fromkeys(shapes)):  # rows that differ only in digits score alike
        line = first_lines[index]
        if not _LETTER.search(line) or line.lower().startswith(("sep=", '"sep=')):
            continue
        for candidate in SEPARATORS:
            names = [column_key(cell) for cell in cells_of(line, candidate) if not is_number(cell)]
            score = (sum(map(is_wanted, set(names))), candidate != SPACES, sum(map(bool, names)))
            if score > best:
                best, header, separator = score, index, candidate
    columns = [column_key(cell) for cell in cells_of(lines[header].lstrip("#"), separator)]
    number, cells = next(_split_rows(source, lines, separator, header + 1), (0, ()))
    if units := _units_in(cells):
        header = number - 1
        for index, (name, unit) in enumerate(zip(columns, units, strict=False)):
            if unit in _UNITS and not f"_{name}".endswith(f"_{unit}"):
                columns[index] = f"{name}_{unit}"
    return make_table(source, columns, lines, separator, header + 1)


def opening(lines: Sequence[str]) -> list[str]:
    """The first lines of a file, among which its header must be."""
    return "\n".join(lines[:MAX_TITLE_LINES])[:MAX_TITLE_CHARACTERS].split("\n")


def separator_of(line: str) -> str:
    """What separates the numbers in a line of data."""

    def numbers_less_words(separator: str) -> int:
        return sum(1 if is_number(cell) else -1 for cell in cells_of(line, separator) if cell)

    return max(SEPARATORS, key=numbers_less_words)


def make_table(
    source: Path, columns: Sequence[str], lines: Sequence[str], separator: str, start: int
) -> Table:
    """Of the lines from `start` on that hold data."""
    width, body = len(columns), list(filter(None, lines[start:]))
    if width > MAX_COLUMNS or width * len(body) > MAX_BYTES:
        raise InputError(f"{source} has {width:,} columns and {len(body):,} rows, too many for a table")
    between = None if separator == SPACES else separator
    mark = decimal_mark(cells_of(body[0], separator), separator) if body and separator != "," else "."
    if (grid := plain_numbers(body, between, mark)) is not None and grid.shape[1] == width:
        numbers = list(compress(count(start + 1), lines[start:]))
        return Table(
            source, tuple(columns), numbers, separator, lambda: [x.split(between) for x in body], grid
        )

    def fitted(number: int, cells: list[str]) -> Cells:
        if any(map(str.strip, cells[width:])):
            hint = ": with decimal commas, separate cells by semicolons" if separator == "," else ""
            raise InputError(f"{source}, row {number} has {len(cells)} cells for {width} columns{hint}")
        return (cells + [""] * width)[:width]

    rows = dict(_split_rows(source, lines, separator, start))
    even = [cells if len(cells) == width else fitted(number, cells) for number, cells in rows.items()]
    return Table(source, tuple(columns), list(rows), separator, lambda: even)


def holds_data(line: str, separator: str) -> bool:
    return bool(line.strip(f'{separator} \t"')) and not line.startswith(REMARK)


def _split_rows(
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


@lru_cache(256)
def column_key(name: str) -> str:
    """`Wavelength (nm)` and `WAVELENGTH_NM` are both `wavelength_nm`."""
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", name).lower().translate(_SYMBOLS))
    return "_".join(words)


def number_in(cell: str, column: str, mark: str, where: str) -> float:
    """A cell as a number. It may repeat its column's unit, as `12 nm` does under `width_nm`."""
    cell = cell.strip()
    bare = cell.rstrip("%° abcdefghijklmnopqrstuvwxyzµμ")
    unit = column_key(cell[len(bare) :]) if bare != cell else ""
    try:
        return parse_number(bare if unit and column.endswith(f"_{unit}") else cell, mark)
    except ValueError as error:
        raise InputError(f"{where}: {column} {error}") from None


def _units_in(cells: Sequence[str]) -> list[str]:
    """The units in a row such as `nm,deg,-`, or nothing if the row is data."""
    units = [column_key(cell) for cell in cells]
    sure = sum(unit in _UNITS and unit != "a" for unit in units)  # an A may be a lot's name
    only_units = all(unit in _UNITS or not unit for unit in units)
    return units if only_units or (sure > 1 and not any(map(is_number, cells))) else []


def listed(names: Sequence[str], most: int = 8) -> str:
    names = [name[:MAX_QUOTED] for name in names if name]
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
