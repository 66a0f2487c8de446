"""Attaching a table of labels to stored measurements: all of its rows, or none."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from fabinspect.errors import InputError
from fabinspect.labelling.rows import Row
from fabinspect.labelling.subjects import Subject, Subjects
from fabinspect.quality.audit import Signature
from fabinspect.quality.labels import Form, Label, Mark
from fabinspect.store import labels, lineups
from fabinspect.store.database import Database, transaction
from fabinspect.store.labels import Entry
from fabinspect.strict import validate
from fabinspect.tables import Table, listed, read_table

MAX_LISTED = 200


class Imported(NamedTuple):
    changed: int
    unchanged: int
    blank_rows: int


@dataclass
class Claim:
    """All that the rows about one measurement say."""

    subject: Subject
    line: int  # of the first of them
    label: Label = field(default_factory=Label)
    missed: list[Mark] = field(default_factory=list)

    def over(self, stored: Label | None, *, replace: bool) -> Entry:
        stored = stored or Label()
        if not replace and (conflict := _conflict(self.label, stored)):
            raise InputError(f"{conflict} in its stored label: give --replace to change that")
        label = _merged(stored, self.label)
        if marking := self.missed and self.subject.form.marking:
            known = marking.found(self.subject.result.findings) if label.marks is None else label.marks
            by_place = {marking.place(mark): mark for mark in known + self.missed}
            label = _merged(label, validate(Label, {"marks": list(by_place.values())}))
        return self.subject.entry(label)


def import_labels(
    db: Database, state_dir: Path, tool: str, file: Path, by: Signature, *, replace: bool
) -> Imported:
    subjects = Subjects(db, state_dir)
    table = _read(file, subjects.form(lineups.standing(db, tool).serving.sha256))
    claims: dict[int, Claim] = {}
    problems: dict[int, str] = {}
    blank_rows = 0
    for index, line in enumerate(table.line_numbers):
        try:
            blank_rows += not _claim(claims, Row(table, index), subjects, tool)
        except InputError as error:
            problems[line] = str(error)
    changed = []
    for key, claim in claims.items():
        stored = labels.get(db, key)
        try:
            if (entry := claim.over(stored, replace=replace)).label != stored:
                changed.append(entry)
        except InputError as error:
            problems.setdefault(claim.line, str(error))
    if problems:
        lines = [f"  row {line}: {problems[line]}" for line in sorted(problems)[:MAX_LISTED]]
        raise InputError(
            "\n".join([f"{file}: {len(problems)} of its rows cannot be used, so none was imported", *lines])
        )
    with transaction(db):  # only now, so that the agent's own commits never wait for the checks
        labels.put(db, tool, changed, by)
    return Imported(len(changed), len(claims) - len(changed), blank_rows)


def _read(file: Path, form: Form) -> Table:
    table = read_table(file)
    if not len(table):
        raise InputError(f"{file} has no rows under its header")
    columns = set(table.columns)
    table.refuse_repeated(table.columns)
    if "id" not in columns and not columns >= {"lot", "wafer"}:
        raise InputError(
            f"{file} needs a column id, or lot and wafer; its columns are {listed(table.columns)}"
        )
    if "model_sha256" in columns and (answers := [name for name in form.columns if name in columns]):
        raise InputError(
            f"{file} is an export of results, where {answers[0]} is the model's own answer: "
            "keep only the column id, and add what the references say"
        )
    wanted = [*form.columns, *(form.marking.position if form.marking else ())]
    stems = {
        column.rpartition("_")[0]: column for column in wanted if column not in columns and "_" in column
    }
    for column in columns - {"x_mm", "y_mm"}:
        if ours := stems.get(column) or stems.get(column.rpartition("_")[0]):
            raise InputError(
                f"{file} has a column {column}: convert it to the unit of {ours}, and name it so"
            )
    if not columns & {"decision", *wanted}:
        raise InputError(f"{file} has no labels: this tool's are in the columns decision, {listed(wanted)}")
    return table


def _claim(claims: dict[int, Claim], row: Row, subjects: Subjects, tool: str) -> bool:
    """False for a row whose labels were left blank."""
    subject = row.subject(subjects, tool)
    label, missed = row.label(subject), row.missed(subject)
    if label == Label() and not missed:
        return False
    claim = claims.setdefault(subject.key, Claim(subject, row.table.line_numbers[row.index]))
    if conflict := _conflict(label, claim.label):
        raise InputError(f"{conflict} in an earlier row about {subject.result.id!r} (from row {claim.line})")
    claim.label = _merged(claim.label, label)
    claim.missed += missed
    return True


def _conflict(new: Label, old: Label) -> str | None:
    if new.decision and old.decision and new.decision != old.decision:
        return f"decision is {new.decision} here and {old.decision}"
    for column, value in new.numbers.items():
        if old.numbers.get(column, value) != value:
            return f"{column} is {value} here and {old.numbers[column]}"
    if new.marks is not None and old.marks is not None and new.marks != old.marks:
        return f"the {len(new.marks)} places here differ from the {len(old.marks)}"
    return None


def _merged(old: Label, new: Label) -> Label:
    return Label(
        decision=new.decision or old.decision,
        numbers=old.numbers | new.numbers,
        marks=old.marks if new.marks is None else new.marks,
    )
