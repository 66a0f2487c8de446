"""Reference spectra with their measured thicknesses, checked and put on one grid."""

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fabinspect.arrays import Array
from fabinspect.errors import InputError, located
from fabinspect.inspectors.film.files import read_spectrum
from fabinspect.inspectors.film.labels import quantities
from fabinspect.inspectors.film.light.optics import Grid
from fabinspect.inspectors.film.rows import Axes, Resampling, select_rows
from fabinspect.inspectors.film.settings import Settings
from fabinspect.progress import track
from fabinspect_training.labels import Sample

MAX_WAVELENGTHS = 2048


@dataclass(frozen=True)
class References:
    samples: list[Sample]
    wavelength_nm: Array
    grid: Grid  # those wavelengths at each of the recipe's angles
    signals: Array  # [reference, channel, row]
    thickness_nm: Array  # [reference, unknown layer]

    def __len__(self) -> int:
        return len(self.samples)

    @property
    def groups(self) -> list[str]:
        return [sample.group for sample in self.samples]

    def without(self, left_out: Container[int]) -> Self:
        kept = [i for i in range(len(self)) if i not in left_out]
        samples = [self.samples[i] for i in kept]
        return replace(
            self, samples=samples, signals=self.signals[kept], thickness_nm=self.thickness_nm[kept]
        )


def read_references(settings: Settings, samples: Sequence[Sample]) -> References:
    thickness_nm = np.array([_checked_labels(sample, settings) for sample in samples])
    calibrated = settings.model_copy(update={"references": len(samples)})
    readings = [_read(sample, calibrated) for sample in track(samples, "Reading references")]
    first = readings[0][0]
    wavelength_nm = np.unique(first.wavelength_nm[first.angle_deg == first.angle_deg[0]])
    wavelength_nm = wavelength_nm[:: -(-len(wavelength_nm) // MAX_WAVELENGTHS)]
    grid = replace(
        Grid.of(settings, wavelength_nm),
        pure=any(grid.pure for grid, _ in readings),
        folded=all(grid.folded for grid, _ in readings),
    )
    signals = []
    for sample, (own, signal) in zip(samples, readings, strict=True):
        resampling = Resampling.between(own, settings.angles_deg, wavelength_nm)
        if resampling is None:
            raise InputError(
                f"{sample.where}: {sample.file.name} must cover {wavelength_nm[0]:g} to "
                f"{wavelength_nm[-1]:g} nm, as the first reference does, at {settings.angles_deg} degrees"
            )
        signals.append(grid.in_its_form(resampling(signal).reshape(grid.channels, -1)))
    return References(list(samples), wavelength_nm, grid, np.array(signals), thickness_nm)


def labelled_nm(sample: Sample, settings: Settings) -> Array:
    """The thickness of each unknown layer."""
    layers = len(settings.layers)
    if f"layer_{layers + 1}_nm" in sample.columns:
        count = sum(bool(re.fullmatch(r"layer_\d+_nm", name)) for name in sample.columns)
        raise InputError(f"{sample.where}: the labels have {count} layers, and the stack has {layers}")
    return np.array([sample.number(f"layer_{i + 1}_nm") for i in settings.unknown_layers])


def _checked_labels(sample: Sample, settings: Settings) -> Array:
    thickness_nm = labelled_nm(sample, settings)
    with located(sample.where):
        for quantity, value in zip(quantities(settings), thickness_nm, strict=True):
            quantity.check(value)
    return thickness_nm


def _read(sample: Sample, settings: Settings) -> tuple[Grid, Array]:
    with located(sample.where):
        spectrum = read_spectrum(sample.file)
        signal = spectrum.signal()
        rows, grid = select_rows(Axes.of(spectrum, signal), settings)
    return grid, signal[:, rows]
