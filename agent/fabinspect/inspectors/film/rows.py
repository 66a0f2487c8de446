"""Which rows of a reading a model uses, and how they map onto its network's grid."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fabinspect.arrays import Array
from fabinspect.errors import InputError
from fabinspect.inspectors.film.light.optics import Grid
from fabinspect.inspectors.film.reading import Spectrum
from fabinspect.inspectors.film.settings import Settings

SAME_ANGLE_DEG = 0.11  # tools report the angle that they reached, rounded
EDGE_NM = 0.01  # a wavelength converted from eV may miss the recipe's limit by rounding
MAX_WORK = 4_000_000  # rows times layers; longer readings are thinned
MAX_ROWS = 8192
MIN_ROWS_TO_SEE_FOLDING = 16


class Axes(NamedTuple):
    """A reading without its values. A tool repeats it, so it keys all that can be prepared in advance."""

    wavelength_nm: bytes
    angle_deg: bytes | float | None
    channels: int
    pure: bool
    folded: bool

    @classmethod
    def of(cls, spectrum: Spectrum, signal: Array) -> "Axes":
        angle = spectrum.angle_deg
        # A delta that stays within 0 to 180 degrees may be folded. If it is not, |S| fits it as well.
        folded = spectrum.delta_folded or (
            len(signal) > 1
            and signal.shape[1] >= MIN_ROWS_TO_SEE_FOLDING
            and signal[2, signal[2].argmin()] >= 0
        )
        return cls(
            spectrum.wavelength_nm.tobytes(),
            angle.tobytes() if isinstance(angle, np.ndarray) else angle,
            len(signal),
            spectrum.psi_deg is not None,
            bool(folded),
        )


def select_rows(axes: Axes, settings: Settings) -> tuple[Array, Grid]:
    """The rows within the recipe's wavelengths and, for a calibrated model, at its angles."""
    if axes.channels != settings.channels:
        other = "ellipsometry" if axes.channels > 1 else "reflectance"
        raise InputError(f"this model takes {settings.measures}, and the reading is {other}")
    wavelength_nm = np.frombuffer(axes.wavelength_nm)
    angle_deg = np.broadcast_to(_angles(axes, settings), wavelength_nm.shape)
    low, high = settings.wavelength_nm
    wanted = (wavelength_nm >= low - EDGE_NM) & (wavelength_nm <= high + EDGE_NM)
    if not wanted.any():
        raise InputError(
            f"wavelength_nm runs from {wavelength_nm.min():g} to {wavelength_nm.max():g}, "
            f"all outside this model's {low:g} to {high:g} nm: is it in another unit?"
        )
    if settings.references:
        # The calibration took each of these angles for the recipe's, and its offset holds the difference.
        nearest = np.take(
            settings.angles_deg, np.abs(angle_deg[:, np.newaxis] - settings.angles_deg).argmin(axis=1)
        )
        wanted &= np.abs(angle_deg - nearest) < SAME_ANGLE_DEG
        if not wanted.any():
            raise InputError(
                f"angle_deg is {angle_deg[0]:g}, but this model was calibrated at {settings.angles} degrees"
            )
        angle_deg = nearest
    rows = np.flatnonzero(wanted)
    rows = rows[np.lexsort((wavelength_nm[rows], angle_deg[rows]))]
    rows = rows[:: -(-len(rows) // min(MAX_ROWS, MAX_WORK // len(settings.layers)))]
    return rows, Grid(wavelength_nm[rows], angle_deg[rows], axes.channels, axes.pure, axes.folded)


def _angles(axes: Axes, settings: Settings) -> Array | float:
    if axes.angle_deg is None:
        if len(settings.angles_deg) > 1:
            raise InputError(f"angle_deg is missing, and this model has several ({settings.angles})")
        return settings.angles_deg[0]
    return np.frombuffer(axes.angle_deg) if isinstance(axes.angle_deg, bytes) else axes.angle_deg


@dataclass(frozen=True)
class Resampling:
    """Linear interpolation of a signal onto other wavelengths, at each of some angles."""

    below: Array  # [angle, wavelength]: the row just below
    above: Array
    share: Array  # of the row above
    gap_nm: Array  # between the two; none where a row is at the very wavelength

    @classmethod
    def between(cls, grid: Grid, angles_deg: list[float], wavelength_nm: Array) -> "Resampling | None":
        """None if the grid lacks one of the angles, or stops short of the wavelengths."""
        positions = []
        for angle in angles_deg:
            nearest = grid.angle_deg[np.abs(grid.angle_deg - angle).argmin()]
            rows = np.flatnonzero(grid.angle_deg == nearest)
            have = grid.wavelength_nm[rows]
            margin = np.ptp(have) / len(have)
            covered = have[0] - margin <= wavelength_nm[0] and wavelength_nm[-1] <= have[-1] + margin
            if abs(nearest - angle) >= SAME_ANGLE_DEG or not covered:
                return None
            positions.append(np.interp(wavelength_nm, have, rows))
        position = np.array(positions)
        below = position.astype(int)
        share = position - below
        between_rows = np.abs(share - 0.5) < 0.49
        above = np.ceil(position).astype(int)
        return cls(
            below, above, share, (grid.wavelength_nm[above] - grid.wavelength_nm[below]) * between_rows
        )

    def __call__(self, signal: Array) -> Array:
        """Shaped [channel, angle, wavelength]."""
        lower = signal.take(self.below, axis=1)
        resampled: Array = lower + self.share * (signal.take(self.above, axis=1) - lower)
        return resampled
