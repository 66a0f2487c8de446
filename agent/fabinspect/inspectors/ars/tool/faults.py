"""Signs that the tool, and not the sample, is at fault."""

import numpy as np

from fabinspect.arrays import Array
from fabinspect.errors import InputError
from fabinspect.inspectors.ars.reading import ScatterReading
from fabinspect.inspectors.ars.settings import MIN_POINTS, Settings

DARK_SHARE = 0.02  # of the light that training scans had
DARK_SIGMAS = 3  # by which the mean reading must stand above that
BRIGHT_SHARE = 1 / 16  # of the highest reading; in the dark, whole counts repeat anyway


def arm_fault(reading: ScatterReading, due_deg: Array, fewest: int, tolerance_deg: float) -> str | None:
    """Why a reading does not answer its command, given the positions that the arm still owes."""
    count = len(reading.intensity)
    if count > len(due_deg):
        return f"the arm reported {count} points when only {len(due_deg)} were commanded"
    astray = (abs(reading.positions_deg - due_deg[:count]) > tolerance_deg).any(axis=1)
    if astray.any():
        was, should = reading.positions_deg[astray.argmax()], due_deg[astray.argmax()]
        return (
            f"the arm read at {was.round(2).tolist()} in place of {should.tolist()}: "
            "it stopped short or repeated a step"
        )
    return f"the arm stopped after {count} of {fewest} commanded points" if count < fewest else None


def refuse_saturated(intensity: Array, settings: Settings) -> None:
    """Clipping makes a sample look better than it is. Where its level is not given, it shows as a pile-up."""
    highest = intensity.max(initial=0)
    if highest >= (settings.detector.saturation or np.inf):
        raise InputError(f"the detector is saturated: it read {highest:g}. Lower the power or the gain")
    _, repeats = np.unique(intensity[intensity > BRIGHT_SHARE * highest], return_counts=True)
    if len(repeats) and repeats[-1] > 2 * repeats[:-1].max(initial=1) + 2:
        raise InputError(
            f"the detector is saturated or stuck: {repeats[-1]} readings are all {highest:g}, the highest. "
            "Lower the power or the gain"
        )


def refuse_dark(intensity: Array, settings: Settings) -> None:
    if len(intensity) < MIN_POINTS:
        return
    noise = np.sqrt(2 * np.mean(np.minimum(intensity, 0) ** 2))  # in the dark, half the readings are negative
    floor = DARK_SHARE * settings.mean_intensity + DARK_SIGMAS * noise / np.sqrt(len(intensity))
    if intensity.mean() <= floor:
        raise InputError(
            f"the scan is dark: its mean reading is {intensity.mean():.2g}, and the model was built on "
            f"{settings.mean_intensity:.2g}. Check the laser, the shutter and the units"
        )
