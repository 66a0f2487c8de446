"""What one row of a table of labels says."""

from fabinspect import tables
from fabinspect.errors import InputError
from fabinspect.inspection import Verdict
from fabinspect.labelling.marks import mark_in, read_marks
from fabinspect.labelling.subjects import Subject, Subjects
from fabinspect.quality.labels import Label, Mark
from fabinspect.strict import validate


class Row(tables.Row):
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
            name = self.cells[marking.column].replace("\\", "/")  # as typed on Windows
            marks = read_marks(self.table.source.parent / name, marking)
        elif marking and marking.column in self.table.columns and not (decision or self.missed(subject)):
            marks = []
        return validate(Label, {"decision": decision, "numbers": self._numbers(subject), "marks": marks})

    def missed(self, subject: Subject) -> list[Mark]:
        """A row that itself gives a position reports something that the model missed."""
        marking = subject.form.marking
        return [mark_in(self, marking)] if marking and self.cells.keys() & marking.position else []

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
