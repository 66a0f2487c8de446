"""How a tool's lots are charted."""

from typing import Literal

from pydantic import Field

from fabinspect.strict import Strict

Rule = Literal["shewhart", "ewma", "western_electric"]


class ChartSettings(Strict):
    measures: tuple[str, ...] | None = None  # all that the model gives, unless named
    baseline_lots: int = Field(30, ge=5, le=1000)
    rules: frozenset[Rule] = frozenset({"shewhart", "ewma"})
    # Together these two alarm about as seldom as a lone 3 sigma rule does.
    shewhart_sigmas: float = Field(3.5, ge=1, le=8)
    ewma_sigmas: float = Field(2.93, ge=1, le=8)
    ewma_weight: float = Field(0.2, ge=0.05, le=1)
    widen_for_baseline: bool = True  # since a sigma from few lots is often too small
    # A lot is charted once the tool has moved on from it, or left it alone for so long.
    lots_at_once: int = Field(1, ge=1, le=100)
    lot_seconds: float = Field(1800, gt=0)
