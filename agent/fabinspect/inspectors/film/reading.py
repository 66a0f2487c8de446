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
NOISE_MARGIN = 0.5  # how far a noisy row, such as one in the deep UV, may stray past what physics allows

# The lowest and highest value of each field, and what to check when one is outside.
LIMITS = {
    "wavelength_nm": (10.0, 1e6, "wavelengths are in nanometres"),
    "angle_deg": (0.0, 89.9, "the angle of incidence is in degrees from the normal"),
    "psi_deg": (0.0, 90.0, "are psi and delta swapped?"),
    "delta_deg": (-360.0, 720.0, "delta is in degrees"),
    **dict.fromkeys("NCS", (-1 - NOISE_MARGIN, 1 + NOISE_MARGIN, "N, C and S lie between -1 and 1")),
    "reflectance": (-NOISE_MARGIN, 1 + NOISE_MARGIN, "reflectance is a fraction, not a percentage"),
}
FORMS = (("psi_deg", "delta_deg"), ("N", "C", "S"), ("reflectance",))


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
            two_psi, delta = np.radians(2 * self.psi_deg), np.radians(self.delta_deg)
            sine = np.sin(two_psi)
            ncs = np.array([np.cos(two_psi), sine * np.cos(delta), sine * np.sin(delta)])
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
        extremes = {name: _extremes(name, values, rows) for name, values in fields.items()}
        if all(extremes[name] == (0, 0) for name in form):
            raise ValueError(f"{', '.join(form)}: all zeros, so the instrument measured nothing")
        return self


def _extremes(name: str, values: float | NDArray[np.float64], rows: int) -> tuple[float, float]:
    """The least and greatest value of a field, once its length and range are checked."""
    if isinstance(values, float):
        least = most = values
    elif len(values) == rows:
        least, most = values[values.argmin()], values[values.argmax()]  # quicker than min and max
    else:
        raise ValueError(
            f"{name} has {len(values)} values and wavelength_nm has {rows}: the lengths must be equal"
        )
    low, high, hint = LIMITS[name]
    if least < low or most > high:
        worst = least if least < low else most
        place = "" if isinstance(values, float) else f" at index {np.argmax(values == worst)}"
        raise ValueError(f"{name} is {worst:g}{place}, outside {low:g} to {high:g} ({hint})")
    return least, most


READING = Spectrum
