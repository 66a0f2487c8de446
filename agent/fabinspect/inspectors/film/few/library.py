"""Simulated spectra that cover the whole range of a few unknown layers, to start fits from."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from fabinspect.arrays import Array
from fabinspect.inspectors.film.light.optics import Optics
from fabinspect.inspectors.film.light.stack import Stack
from fabinspect.inspectors.film.settings import Settings

ROWS = 64  # of a spectrum: enough to tell the entries apart
ENTRIES_A_FRINGE = 8
MIN_ENTRIES, MAX_ENTRIES = 256, 32_768
SLACK_TRIALS = 32


@dataclass(frozen=True)
class Space:
    """Where to search: each unknown thickness, and then each fitted term."""

    low: Array
    high: Array
    period: Array  # the change of each that may move the spectrum by a fringe

    @classmethod
    def of(cls, stack: Stack, settings: Settings) -> Self:
        low, high = np.array([layer.range_nm for layer in settings.layers if layer.range_nm]).T
        deepest_nm = stack.thickness_nm.copy()
        deepest_nm[stack.unknown] = high
        terms, materials = stack.terms[: settings.fitted_terms], stack.term_materials[: settings.fitted_terms]
        depth_nm = np.bincount(stack.materials[:-1], deepest_nm, len(stack.index))[materials]
        fringes = 2 * depth_nm * np.abs(terms / stack.table_nm).max(axis=1)
        # Only a material's first term, the level of its n, is searched. The others follow in the fit.
        reach = np.diff(materials, prepend=-1) != 0
        return cls(
            np.concatenate([low, -1.0 * reach]),
            np.concatenate([high, 1.0 * reach]),
            np.concatenate([stack.periods_nm(stack.table_nm)[stack.unknown], 1 / (fringes + 0.25)]),
        )

    def entries(self) -> Array:
        """Points spread evenly through the space, by Roberts's additive sequence."""
        searched = self.high > self.low
        cells = np.prod(1 + ENTRIES_A_FRINGE * (self.high - self.low) / self.period)
        fractions = np.zeros((int(np.clip(cells, MIN_ENTRIES, MAX_ENTRIES)), len(searched)))
        fractions[:, searched] = _evenly(len(fractions), searched.sum())
        entries: Array = self.low + fractions * (self.high - self.low)
        return entries


@dataclass(frozen=True)
class Library:
    features: Array  # [entry, feature]
    slack: float  # how far a spectrum may lie from that of the entry nearest to its parameters

    @classmethod
    def simulate(cls, optics: Optics, space: Space, entries: Array) -> Self:
        def features_at(points: Array) -> Array:
            return np.array([features(optics.signal(x)) for x in points])

        library = features_at(entries)
        trials = np.random.default_rng(0).uniform(space.low, space.high, (SLACK_TRIALS, len(space.low)))
        nearest = [np.square((entries - x) / space.period).sum(axis=1).argmin() for x in trials]
        return cls(library, float(np.linalg.norm(features_at(trials) - library[nearest], axis=1).max()))

    @cached_property
    def squares(self) -> Array:
        squares: Array = np.square(self.features).sum(axis=1)
        return squares

    def distances(self, measured: Array) -> Array:
        squares = self.squares - 2 * (self.features @ measured) + measured @ measured
        distances: Array = np.sqrt(np.abs(squares))
        return distances


def features(signal: Array) -> Array:
    """From [channel, row]. S is left out, as it may be folded. Distances between these bound the rms."""
    return (signal[:2] / math.sqrt(signal.size)).astype(np.float32).ravel()


def scattered_rows(rows: int, wanted: int = ROWS) -> Array:
    """Rows at uneven steps, which no thick film's fringes can keep in step with."""
    if rows <= wanted:
        return np.arange(rows)
    return np.unique(((np.arange(wanted) + _evenly(wanted, 1)[:, 0]) * rows / wanted).astype(int))


def _evenly(count: int, dimensions: int) -> Array:
    ratio = max(np.roots([1, *[0] * (dimensions - 1), -1, -1]).real)  # the golden ratio, generalised
    points: Array = (0.5 + np.outer(np.arange(count), ratio ** -np.arange(1.0, dimensions + 1))) % 1
    return points
