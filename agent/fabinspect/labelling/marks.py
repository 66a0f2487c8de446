"""Defects or hotspots, as tables list them."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from fabinspect.errors import InputError, located
from fabinspect.quality.labels import Mark, Marking
from fabinspect.tables import Table, number_in, read_table


@dataclass(frozen=True)
class Cells:
    """One row of a table. Its errors leave it to the caller to say which."""

    table: Table
    index: int

    @cached_property
    def cells(self) -> dict[str, str]:
        """Those that are filled."""
        cells = zip(self.table.columns, map(str.strip, self.table.rows[self.index]), strict=True)
        return {column: cell for column, cell in cells if cell}

    def number(self, column: str) -> float:
        try:
            return number_in(self.cells.get(column, ""), column, self.table.decimal_mark, "")
        except InputError as error:
            raise InputError(str(error).removeprefix(": ")) from None

    def mark(self, marking: Marking) -> Mark:
        given = [*marking.position, *filter(self.cells.get, marking.sizes)]
        mark: Mark = {column: self.number(column) for column in given}
        if "class" in self.cells:
            mark["class"] = self.cells["class"].lower()
        marking.check(mark)
        return mark


def read_marks(path: Path, marking: Marking) -> list[Mark]:
    table = read_table(path, required=marking.position)
    marks = []
    for index in range(len(table)):
        with located(table.where(index)):
            marks.append(Cells(table, index).mark(marking))
    return marks
