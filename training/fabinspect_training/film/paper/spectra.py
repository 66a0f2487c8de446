"""Labelled spectra on one grid, and the ways to split them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fabinspect.arrays import Array
from fabinspect.errors import InputError
from fabinspect_training.film.references import References

Rows = NDArray[np.intp]

MIN_REFERENCES = 5
TEST_SHARE = 23 / 148  # the paper's


@dataclass(frozen=True)
class Spectra:
    wavelength_nm: Array  # rising
    signal: Array  # (spectra, angles, channels, wavelengths): N, C and S, or reflectance alone
    thickness_nm: Array  # (spectra, layers)
    groups: Sequence[str]  # a split keeps each together

    @classmethod
    def of(cls, references: References) -> "Spectra":
        signals, wavelength_nm = references.signals, references.wavelength_nm
        by_angle = signals.reshape(*signals.shape[:2], -1, len(wavelength_nm)).swapaxes(1, 2)
        return cls(wavelength_nm, by_angle, references.thickness_nm, references.groups)

    def __len__(self) -> int:
        return len(self.signal)

    @property
    def is_ellipsometry(self) -> bool:
        return bool(self.signal.shape[2] > 1)

    def take(self, rows: Rows) -> "Spectra":
        groups = [self.groups[row] for row in rows]
        return Spectra(self.wavelength_nm, self.signal[rows], self.thickness_nm[rows], groups)

    def ungrouped(self) -> "Spectra":
        """As the paper splits them: sites of one wafer fall on both sides."""
        return replace(self, groups=[str(row) for row in range(len(self))])

    def folds(self, count: int, seed: int) -> Iterator[tuple[Rows, Rows]]:
        """Training and validation rows. Sites of a single wafer can only be split among themselves."""
        if len(self) < MIN_REFERENCES:
            raise InputError(
                f"the paper's method needs at least {MIN_REFERENCES} references to learn from, and has "
                f"{len(self)}: list more in the file given to --data"
            )
        groups = (self if len(set(self.groups)) > 1 else self.ungrouped())._group_numbers(seed)
        for fold in np.unique(groups % count):
            yield np.flatnonzero(groups % count != fold), np.flatnonzero(groups % count == fold)

    def split(self, seed: int) -> tuple[Rows, Rows]:
        """Training and test rows, at random."""
        groups = self._group_numbers(seed)
        tested = groups < max(1, round(TEST_SHARE * len(set(self.groups))))
        return np.flatnonzero(~tested), np.flatnonzero(tested)

    def _group_numbers(self, seed: int) -> Rows:
        names, numbers = np.unique(self.groups, return_inverse=True)
        return np.random.default_rng(seed).permutation(len(names))[numbers]
