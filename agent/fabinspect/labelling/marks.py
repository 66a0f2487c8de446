"""Defects or hotspots, as tables list them."""

from pathlib import Path

from fabinspect.errors import located
from fabinspect.quality.labels import Mark, Marking
from fabinspect.tables import Row, read_table


def mark_in(row: Row, marking: Marking) -> Mark:
    given = [*marking.position, *filter(row.cells.get, marking.sizes)]
    mark: Mark = {column: row.number(column) for column in given}
    if "class" in row.cells:
        mark["class"] = "_".join(row.cells["class"].lower().split())
    marking.check(mark)
    return mark


def read_marks(path: Path, marking: Marking) -> list[Mark]:
    marks = []
    for row in read_table(path, required=marking.position):
        with located(row.where):
            marks.append(mark_in(row, marking))
    return marks
