"""Labels: what a person or a reference instrument says is true of a measurement.

Each kind's folder has a `labels.py` whose `form(bundle)` says what its labels are made of.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field

from fabinspect.errors import InputError
from fabinspect.strict import Strict

MAX_MARKS = 20_000
MAX_POSITION = 1e9
# By a column's unit: how many times larger a number is in each unit that people mistake for it.
OTHER_UNITS = {
    "nm": {10: "angstroms", 1e-3: "micrometres", 1e3: "picometres", 1e-9: "metres"},
    "percent": {0.01: "a fraction of 1"},
}
SAME_NUMBER = 0.2  # relative

Findings = Mapping[str, Any]
Mark = dict[str, float | str]
"""One defect or hotspot, by the columns of its table."""


class Label(Strict):
    decision: Literal["pass", "fail"] | None = None  # a person's verdict
    numbers: dict[str, float] = Field(default_factory=dict)
    marks: list[Mark] | None = Field(None, max_length=MAX_MARKS)  # all that there are; empty if clean

    @property
    def can_teach(self) -> bool:
        """A decision alone says that a model was wrong, and not what would have been right."""
        return bool(self.numbers) or self.marks is not None


@dataclass(frozen=True)
class Quantity:
    """A label that is one number."""

    column: str  # it ends in its unit
    low: float
    high: float
    answer: Callable[[Findings], float]  # what the model made of it

    @property
    def unit(self) -> str:
        return self.column.rpartition("_")[2]

    def check(self, value: float) -> None:
        if not self.low <= value <= self.high:
            others = OTHER_UNITS.get(self.unit, {}).items()
            fitting = [name for size, name in others if self.low <= value / size <= self.high]
            raise InputError(
                f"{self.column} is {value:g}, outside {self.low:g} to {self.high:g} {self.unit}"
                + (f": is it in {fitting[0]}?" if fitting else "")
            )

    def mistaken_unit(self, value: float, findings: Findings) -> str | None:
        """The other unit in which the value is just what the model found, if there is one."""
        for size, name in OTHER_UNITS.get(self.unit, {}).items():
            if value and math.isclose(value / size, self.answer(findings), rel_tol=SAME_NUMBER):
                return name
        return None


@dataclass(frozen=True)
class Marking:
    """A label that is a list of places, under the same name and keys as in the findings."""

    column: str
    position: tuple[str, str]
    reach: Callable[[Findings], float]  # how far from a finding a mark may lie, and be the same thing
    classes: Sequence[str] = ()  # with none, any class or none will do
    sizes: Sequence[str] = ()  # further numbers, where known
    is_sure: Callable[[Findings], bool] = lambda finding: True
    class_is_optional: bool = False

    @property
    def columns(self) -> list[str]:
        return [*self.position, "class", *self.sizes]

    def check(self, mark: Mark) -> None:
        if not {*self.position} <= mark.keys() <= {*self.columns}:
            raise InputError(
                f"each of the {self.column} needs {' and '.join(self.position)}, of {self.columns}"
            )
        for name, value in mark.items():
            if name != "class" and (isinstance(value, str) or abs(value) > MAX_POSITION):
                raise InputError(f"{name} must be a number within {MAX_POSITION:g}, not {value!r:.60}")
            if name in self.sizes and float(value) <= 0:
                raise InputError(f"{name} must be above 0, or empty")
        is_excused = self.class_is_optional and "class" not in mark
        if self.classes and mark.get("class") not in self.classes and not is_excused:
            raise InputError(
                f"class must be one of {', '.join(self.classes)}, not {mark.get('class', '')!r:.60}"
            )

    def found(self, findings: Findings) -> list[Mark]:
        """What the model was sure of. Its sizes are left out, since they are not references."""
        return [{key: finding[key] for key in (*self.position, "class")} for finding in self._sure(findings)]

    def place(self, mark: Findings) -> tuple[float, float]:
        return mark[self.position[0]], mark[self.position[1]]

    def mismatches(self, marks: Sequence[Mark], findings: Findings) -> int:
        """Marks that the model missed, and findings that are no mark."""
        from scipy.spatial import KDTree  # slow to import

        sure = self._sure(findings)
        if not (marks and sure):
            return len(marks) + len(sure)
        tree = KDTree(list(map(self.place, marks)))
        near = tree.query_ball_point(list(map(self.place, sure)), list(map(self.reach, sure)))
        return len(marks) - len(set().union(*near)) + sum(not hits for hits in near)

    def _sure(self, findings: Findings) -> list[Findings]:
        return list(filter(self.is_sure, findings.get(self.column, ())))


@dataclass(frozen=True)
class Form:
    small_error: float  # an error that is no cause for alarm, however good the model was before
    quantities: Sequence[Quantity] = ()
    marking: Marking | None = None

    @property
    def columns(self) -> list[str]:
        return [self.marking.column] if self.marking else [quantity.column for quantity in self.quantities]

    @property
    def error_unit(self) -> str:
        if self.marking:
            return f"missed or false {self.marking.column} a measurement"
        return self.quantities[0].unit

    def check(self, label: Label) -> None:
        if label == Label():
            raise InputError(f"a label needs a decision or {self.columns[0]}")
        for column in label.numbers.keys() - {quantity.column for quantity in self.quantities}:
            raise InputError(f"{column!r:.60} is not a label of this model, as {self.columns[0]} is")
        for quantity in self.quantities if label.numbers else ():
            if quantity.column not in label.numbers:
                raise InputError(
                    f"{quantity.column} is missing: give all {len(self.quantities)} numbers or none"
                )
            quantity.check(label.numbers[quantity.column])
        if label.marks is not None and not self.marking:
            raise InputError(f"this model's labels are numbers, such as {self.columns[0]}, and not places")
        for mark in label.marks or ():
            assert self.marking
            self.marking.check(mark)

    def error(self, label: Label, findings: Findings) -> float | None:
        """The root mean square of the numbers' errors, or the count of missed and false marks."""
        if self.marking and label.marks is not None:
            return self.marking.mismatches(label.marks, findings)
        if not label.numbers:
            return None
        misses = [quantity.answer(findings) - label.numbers[quantity.column] for quantity in self.quantities]
        return math.hypot(*misses) / math.sqrt(len(misses))
