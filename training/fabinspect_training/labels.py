"""A labels file: a row a measurement, with its file, its wafer and the kind's labels."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from fabinspect.errors import InputError, located
from fabinspect.labelling.marks import read_marks
from fabinspect.quality.labels import Mark, Marking
from fabinspect.tables import column_key, number_in, read_table


@dataclass(frozen=True)
class Sample:
    file: Path
    columns: Mapping[str, str]  # every cell of the row as text, by lower-case column name
    where: str  # such as "labels.csv, row 7", for errors
    folder: Path = Path()  # which the row's paths are relative to
    decimal_mark: str = "."
    # Qualification asks for each label hundreds of times.
    _numbers: dict[str, float] = field(default_factory=dict, init=False, repr=False, compare=False)
    _marks: dict[str, list[Mark]] = field(default_factory=dict, init=False, repr=False, compare=False)

    @property
    def lot(self) -> str | None:
        return self.columns.get("lot") or None

    @property
    def wafer(self) -> str | None:
        return self.columns.get("wafer") or None

    @property
    def group(self) -> str:
        """What a split keeps together: the wafer or, where none is named, the file."""
        return f"{self.lot or ''}/{self.wafer}" if self.wafer else str(self.file)

    def number(self, column: str) -> float:
        if column not in self._numbers:
            cell = self._cell(column)
            with located(self.where):
                self._numbers[column] = number_in(cell, column, self.decimal_mark)
        return self._numbers[column]

    def marks(self, marking: Marking) -> list[Mark]:
        """From the table that the row names. An empty cell says that the sample is clean."""
        if marking.column not in self._marks:
            path = self.path(marking.column)
            self._marks[marking.column] = read_marks(path, marking) if path else []
        return self._marks[marking.column]

    def path(self, column: str) -> Path | None:
        """The file that a cell names, or None if the cell is empty."""
        name = self._cell(column)
        return _existing(self.folder, name, self.where) if name else None

    def _cell(self, column: str) -> str:
        cell = self.columns.get(column_key(column))
        if cell is None:
            raise InputError(f"{self.where}: the labels need a column {column}")
        return cell


def read_labels(path: Path) -> list[Sample]:
    table = read_table(path, required=("file",))
    if not len(table):
        raise InputError(f"{path} has no rows under its header: list one measurement a row")
    table.refuse_repeated(table.columns)
    samples = []
    for index, row in enumerate(table.rows):
        where = table.where(index)
        columns = {name: cell.strip() for name, cell in zip(table.columns, row, strict=True) if name}
        if not columns["file"]:
            raise InputError(f"{where}: file is empty, and must name the measurement's file")
        file = _existing(path.parent, columns["file"], where)
        samples.append(Sample(file, columns, where, path.parent, table.decimal_mark))
    return samples


def _existing(folder: Path, name: str, where: str) -> Path:
    path = folder / name.replace("\\", "/")  # as typed on Windows
    try:
        found = path.is_file()
    except OSError:  # a name too long for the system
        found = False
    if not found:
        raise InputError(
            f"{where}: there is no file {str(path)!r:.300} (paths are relative to the labels file)"
        )
    return path
