"""What each kind's training folder provides. The folder has the kind's name and is imported when needed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, cast

from fabinspect.inspection import Outcome
from fabinspect.inspectors import kind_named
from fabinspect.strict import Strict

if TYPE_CHECKING:
    from fabinspect.bundle import Bundle
    from fabinspect_training.draft import Draft
    from fabinspect_training.labels import Sample


class Recipe(Strict):
    """What every recipe has. Each kind subclasses it."""

    kind: str
    seed: int = 0


class BuildModule(Protocol):
    """`build.py`. The same recipe, samples and seed give the same draft."""

    RECIPE: type[Recipe]

    def build(self, recipe: Any, samples: Sequence["Sample"]) -> "Draft":
        """With no samples, build from simulation alone."""


class Case(NamedTuple):
    sample: "Sample"
    outcome: Outcome


class Share(NamedTuple):
    """A rate with its counts, from which qualification derives a confidence interval."""

    hits: int
    trials: int


@dataclass(frozen=True)
class Assessment:
    figures: Mapping[str, Any]  # Shares, numbers and plain JSON values, with units in their names
    errors: Sequence[float | None]  # of each case, lower being better; none where it gave no answer
    error_name: str  # what `errors` measures, such as "rmse_nm"
    is_bad: Sequence[bool | None] = ()  # of each case: whether by its labels it should fail, where they tell


class AssessModule(Protocol):
    """`assess.py`: outcomes against labels. It imports no torch.

    It is called again on resampled and on mismatched cases, so it is quick and never reads `sample.file`.
    A figure shaped `{truth: {found: count}}` is shown as a confusion matrix.
    """

    def assess(self, bundle: "Bundle", cases: Sequence[Case]) -> Assessment: ...


def builder(kind: object) -> BuildModule:
    return cast(BuildModule, _module(kind, "build"))


def assessor(kind: object) -> AssessModule:
    return cast(AssessModule, _module(kind, "assess"))


def _module(kind: object, name: str) -> object:
    kind_named(kind)
    return import_module(f"fabinspect_training.{kind}.{name}")
