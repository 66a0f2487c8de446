"""Rows of cells under named columns. Cells are text until they are asked for as numbers."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, compress, count
from pathlib import Path

import numpy as np

from fabinspect.arrays import Array
from fabinspect.errors import InputError, located
from fabinspect.tables import text
from fabinspect.tables.names import column_key, listed
from fabinspect.tables.numerals import decimal_mark, number_in, plain_numbers

MAX_COLUMNS = 16_384  # a spreadsheet's

Cells = Sequence[str]


@dataclass(frozen=True)
class Table:
    source: Path
    columns: tuple[str, ...]  # as `column_key` spells them
    line_numbers: Sequence[int]
    separator: str
    split: Callable[[], Sequence[Cells]]  # splitting every line takes longer than reading its numbers
    grid: Array | None = None  # [row, column], if every cell is a plain number

    def __len__(self) -> int:
        return len(self.line_numbers)

    def __iter__(self) -> Iterator["Row"]:
        return (Row(self, index) for index in range(len(self)))

    @cached_property
    def rows(self) -> Sequence[Cells]:
        """Each is as long as `columns`."""
        return self.split()

    def where(self, row_index: int) -> str:
        return f"{self.source}, row {self.line_numbers[row_index]}"

    def keep(self, wanted: Sequence[bool]) -> "Table":
        return replace(
            self,
            line_numbers=list(compress(self.line_numbers, wanted)),
            split=lambda: list(compress(self.rows, wanted)),
            grid=None if self.grid is None else self.grid.compress(wanted, axis=0),
        )

    def texts(self, column: str) -> list[str]:
        position = self._position(column)
        return [cells[position].strip() for cells in self.rows]

    def numbers(self, column: str) -> Array:
        if self.grid is None:
            plain = plain_numbers(self.texts(column), "\t", self.decimal_mark)
        else:
            plain = self.grid[:, self._position(column)]
        if plain is not None and plain.size == len(self) and np.isfinite(numbers := plain.flatten()).all():
            return numbers
        one_by_one = []
        for index, cell in enumerate(self.texts(column)):
            with located(self.where(index)):
                one_by_one.append(number_in(cell, column, self.decimal_mark))
        return np.array(one_by_one)

    def refuse_repeated(self, columns: Sequence[str]) -> None:
        counts = Counter(self.columns)
        if repeated := next((name for name in columns if name and counts[name] > 1), None):
            raise InputError(f"{self.source} has more than one column {repeated}: keep one")

    @cached_property
    def decimal_mark(self) -> str:
        if "," not in "".join(map("".join, self.rows)):
            return "."
        return decimal_mark(map(str.strip, chain.from_iterable(self.rows)), self.separator)

    def _position(self, column: str) -> int:
        key = column_key(column)
        if key not in self.columns:
            raise InputError(f"{self.source} has no column {column}; its columns are {listed(self.columns)}")
        self.refuse_repeated([key])
        return self.columns.index(key)


@dataclass(frozen=True)
class Row:
    """Its errors leave it to the caller to say `where`."""

    table: Table
    index: int

    @property
    def where(self) -> str:
        return self.table.where(self.index)

    @cached_property
    def cells(self) -> dict[str, str]:
        """Those that are filled, by column."""
        cells = zip(self.table.columns, map(str.strip, self.table.rows[self.index]), strict=True)
        return {column: cell for column, cell in cells if cell}

    def number(self, column: str) -> float:
        return number_in(self.cells.get(column, ""), column, self.table.decimal_mark)


def make_table(
    source: Path, columns: Sequence[str], lines: Sequence[str], separator: str, start: int
) -> Table:
    """Of the lines from `start` on that hold data."""
    width, body = len(columns), list(filter(None, lines[start:]))
    if width > MAX_COLUMNS or width * len(body) > text.MAX_BYTES:
        raise InputError(f"{source} has {width:,} columns and {len(body):,} rows, too many for a table")
    between = None if separator == text.SPACES else separator
    mark = decimal_mark(text.cells_of(body[0], separator), separator) if body and separator != "," else "."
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

    rows = dict(text.split_rows(source, lines, separator, start))
    even = [cells if len(cells) == width else fitted(number, cells) for number, cells in rows.items()]
    return Table(source, tuple(columns), list(rows), separator, lambda: even)
