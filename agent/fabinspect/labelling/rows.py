"""What one row of a table of labels says."""

from dataclasses import dataclass
from functools import cached_property

from fabinspect.errors import InputError
from fabinspect.inspection import Verdict
from fabinspect.labelling.subjects import Subject, Subjects
from fabinspect.quality.labels import Label, Mark, Marking
from fabinspect.strict import validate
from fabinspect.tables import Table, number_in, read_table


@dataclass(frozen=True)
class Row:
    """Its errors leave it to the caller to say which row."""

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

    def subject(self, subjects: Subjects, tool: str) -> Subject:
        cells = self.cells
        if "id" in cells:
            return subjects.by_id(tool, cells["id"])
        if not cells.keys() >= {"lot", "wafer"}:
            raise InputError("it needs an id, or a lot and a wafer")
        site_mm = (self.number("x_mm"), self.number("y_mm")) if cells.keys() & {"x_mm", "y_mm"} else None
        return subjects.by_place(tool, cells["lot"], cells["wafer"], site_mm)

    def label(self, subject: Subject) -> Label:
        decision = self.cells.get("decision", "").lower() or None
        marking = subject.form.marking
        marks = None
        if marking and marking.column in self.cells:
            marks = _read_marks(self.table, self.cells[marking.column], marking)
        elif marking and marking.column in self.table.columns and not (decision or self.missed(subject)):
            marks = []
        return validate(Label, {"decision": decision, "numbers": self._numbers(subject), "marks": marks})

    def missed(self, subject: Subject) -> list[Mark]:
        """A row that itself gives a position reports something that the model missed."""
        marking = subject.form.marking
        return [self.mark(marking)] if marking and self.cells.keys() & marking.position else []

    def mark(self, marking: Marking) -> Mark:
        given = [*marking.position, *filter(self.cells.get, marking.sizes)]
        mark: Mark = {column: self.number(column) for column in given}
        if "class" in self.cells:
            mark["class"] = self.cells["class"].lower()
        marking.check(mark)
        return mark

    def _numbers(self, subject: Subject) -> dict[str, float]:
        numbers = {}
        for quantity in subject.form.quantities:
            if cell := self.cells.get(quantity.column):
                value = numbers[quantity.column] = self.number(quantity.column)
                quantity.check(value)
                can_doubt = subject.result.verdict in (Verdict.PASS, Verdict.FAIL) and cell[-1].isdigit()
                if can_doubt and (unit := quantity.mistaken_unit(value, subject.result.findings)):
                    raise InputError(
                        f"{quantity.column} is {value:g} and the model found "
                        f"{quantity.answer(subject.result.findings):g}: is it in {unit}? "
                        f"If it is right, write {value:g} {quantity.unit}"
                    )
        return numbers


def _read_marks(listing: Table, name: str, marking: Marking) -> list[Mark]:
    table = read_table(listing.source.parent / name.replace("\\", "/"), required=marking.position)
    marks = []
    for index in range(len(table)):
        try:
            marks.append(Row(table, index).mark(marking))
        except InputError as error:
            raise InputError(f"{table.where(index)}: {error}") from None
    return marks
