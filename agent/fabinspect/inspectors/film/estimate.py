"""What any method makes of one spectrum, before it is judged."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from fabinspect.arrays import Array
from fabinspect.inspectors.film.light.optics import Grid


@dataclass(slots=True)
class Estimate:
    thickness_nm: Array  # of the unknown layers, as are all positions here
    sigma_nm: Array
    scatter_nm: Array  # the part of it that a better reading would remove
    residual: Array  # [channel, row]: measured minus explained
    misfit: float = 0  # by the method's own tests, which the recipe's max_residual joins
    objection: str | None = None  # why the method cannot vouch for it, whatever the residual
    oddity: str | None = None  # why it cannot pass, though it may still fail
    outliers: Sequence[int] = ()  # likeliest first
    doubt: float = 0
    findings: Mapping[str, Any] = field(default_factory=dict)


class Estimator(Protocol):
    """A method made ready for one grid."""

    def __call__(self, signal: Array) -> Estimate: ...


class Method(Protocol):
    def on(self, grid: Grid) -> Estimator: ...
