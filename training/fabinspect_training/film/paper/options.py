"""The `[paper]` table of a film recipe. Where a key is a list, cross-validation picks from it."""

from typing import Annotated, Literal, TypeVar

from pydantic import Field, PositiveFloat

from fabinspect.strict import Strict

ModelName = Literal["ridge", "svr", "nn2", "nn3", "nn4"]
FeatureName = Literal["tan_psi_cos_delta", "tan_psi", "cos_delta", "psi_cos_delta", "signal"]

Item = TypeVar("Item")
Choices = Annotated[tuple[Item, ...], Field(min_length=1)]


class Injection(Strict):
    """Each copy of a spectrum moves up or down, and along the wavelengths, by up to this much."""

    offset: float = Field(0, ge=0)
    shift_nm: float = Field(0, ge=0)

    def __str__(self) -> str:
        return f"offset {self.offset:g}, shift {self.shift_nm:g} nm"


class Detector(Strict):
    """The outlier detector, with the paper's values."""

    threshold_nm: PositiveFloat = 3.0
    injection: Injection = Injection(shift_nm=4)
    copies: int = Field(100, ge=1, le=1000)
    simulations: int = Field(1000, ge=1, le=20_000)  # for each layer
    outlier_spread: float = Field(0.20, gt=0, lt=1)
    normal_spread: float = Field(0.04, ge=0, lt=1)
    penalty: PositiveFloat = 100


class PaperOptions(Strict):
    task: Literal["thickness", "outliers"] = "thickness"
    models: Choices[ModelName] = ("ridge",)
    features: Choices[FeatureName] = ("tan_psi_cos_delta",)
    injections: Choices[Injection] = (Injection(offset=0.04, shift_nm=6),)
    copies: int = Field(40, ge=1, le=1000)
    penalties: Choices[PositiveFloat] = (0.1, 1, 10, 30, 100, 300, 1e3, 1e4, 1e5)
    svr_costs: Choices[PositiveFloat] = (1, 10, 100)
    epochs: int = Field(100, ge=1)  # the paper's 10,000 take hours
    folds: int = Field(5, ge=2)
    outliers: Detector = Detector()
