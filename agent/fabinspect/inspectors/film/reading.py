"""What an ellipsometer or a reflectometer sends."""

from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import (
    Field,
    StrictBool,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from fabinspect.inspection import Reading
from fabinspect.protocol.arrays import Floats

MAX_ROWS = 200_000

# The lowest and highest value of each field, and the rule that an error quotes. Measured values have a
# margin, because a noisy row, such as one in the deep UV, strays past what physics allows.
LIMITS = {
    "wavelength_nm": (10.0, 1e6, "a wavelength is 10 nm to 1 mm: is it in another unit?"),
    "angle_deg": (0.0, 89.9, "the angle of incidence is at least 0 and under 90 degrees from the normal"),
    "psi_deg": (-2.0, 92.0, "psi is 0 to 90 degrees: are psi and delta swapped?"),
    "delta_deg": (-720.0, 720.0, "delta is within two turns of 0 degrees"),
    **dict.fromkeys("NCS", (-1.5, 1.5, "N, C and S are -1 to 1")),
    "reflectance": (-0.5, 1.5, "reflectance is 0 to 1: is it a percentage?"),
}
FORMS = (("psi_deg", "delta_deg"), ("N", "C", "S"), ("reflectance",))
_TO_HALF_ANGLES = np.radians([[1.0], [0.5]])  # of 2 psi, and of delta


class ImpossibleValueError(ValueError):
    def __init__(self, name: str, value: float, index: int | None) -> None:
        self.index = index or 0
        self.problem = f"{name} is {value:g}, but {LIMITS[name][2]}"
        super().__init__(self.problem if index is None else f"at index {index}, {self.problem}")


def _one_message(value: object, handler: ValidatorFunctionWrapHandler) -> object:
    try:
        return handler(value)
    except ValidationError:
        raise ValueError("it must be a finite number, or a list with one for each wavelength") from None


Angle = Annotated[
    Annotated[float, Field(strict=True)] | Floats,
    Field(union_mode="left_to_right"),
    WrapValidator(_one_message),
]


class Spectrum(Reading):
    """One row a wavelength and angle, in any order."""

    wavelength_nm: Floats
    angle_deg: Angle | None = None  # where absent, the recipe's
    psi_deg: Floats | None = None
    delta_deg: Floats | None = None
    N: Floats | None = None
    C: Floats | None = None
    S: Floats | None = None
    reflectance: Floats | None = None
    delta_folded: StrictBool = False  # the instrument measures only cos(delta), so the sign of S is unknown

    @property
    def measures(self) -> Literal["ellipsometry", "reflectance"]:
        return "ellipsometry" if self.reflectance is None else "reflectance"

    def ncs(self) -> NDArray[np.float64]:
        """N, C and S, shaped (3, rows). Unlike delta they do not wrap. If delta is folded, S is |S|."""
        if self.psi_deg is not None and self.delta_deg is not None:
            # From the tangents of the half angles, since numpy vectorises tan and neither sin nor cos.
            tangents = np.tan(np.array([self.psi_deg, self.delta_deg]) * _TO_HALF_ANGLES)
            doubled = 2 / (1 + tangents * tangents)
            ncs = np.concatenate([doubled - 1, tangents[1:] * doubled[1:]])
            ncs[1:] *= tangents[0] * doubled[0]
        else:
            ncs = np.array([self.N, self.C, self.S])
        if self.delta_folded:
            ncs[2] = np.abs(ncs[2])
        return ncs

    def signal(self) -> NDArray[np.float64]:
        """What was measured, shaped (channels, rows): N, C and S, or reflectance alone."""
        return self.ncs() if self.reflectance is None else self.reflectance[np.newaxis]

    @model_validator(mode="after")
    def _is_physical(self) -> Self:
        fields = {name: values for name in LIMITS if (values := self.__dict__[name]) is not None}
        form = tuple(name for name in fields if name not in ("wavelength_nm", "angle_deg"))
        if form not in FORMS:
            raise ValueError(
                "a spectrum has psi_deg and delta_deg, or N, C and S, or reflectance; "
                f"this one has {', '.join(form) or 'none of them'}"
            )
        rows = len(self.wavelength_nm)
        if not 0 < rows <= MAX_ROWS:
            raise ValueError(f"wavelength_nm has {rows:,} values, and a spectrum has 1 to {MAX_ROWS:,}")
        for name, values in fields.items():
            if not isinstance(values, float) and len(values) != rows:
                raise ValueError(
                    f"{name} has {len(values)} values and wavelength_nm has {rows}: the lengths must be equal"
                )
        peaks = {name: checked_peak(name, values) for name, values in fields.items()}
        if not any(peaks[name] for name in form):
            raise ValueError(f"{', '.join(form)}: all zeros, so the instrument measured nothing")
        return self


def checked_peak(name: str, values: float | NDArray[np.float64]) -> float:
    """The largest magnitude in a field, all of which must be within its limits."""
    if isinstance(values, float):
        extremes: list[tuple[float, int | None]] = [(values, None)]
    else:  # argmin is several times quicker than min
        extremes = [(values.item(index), index) for index in (int(values.argmin()), int(values.argmax()))]
    low, high, _ = LIMITS[name]
    for value, index in extremes:
        if not low <= value <= high:
            raise ImpossibleValueError(name, value, index)
    return max(-extremes[0][0], extremes[-1][0])


READING = Spectrum
