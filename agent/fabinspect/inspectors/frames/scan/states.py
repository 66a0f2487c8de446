"""The states that a tool may be in, and which of them best explains a mosaic's spectrum.

Rough edges scatter as a white field of tiny bridges. So the power spectrum of a clean mosaic is the
square of a bridge's spectrum under the tool as it is now, with the dark rings of its defocus (Thon
rings) and the fall of its blur.
"""

from typing import NamedTuple

import numpy as np

from fabinspect.arrays import Array
from fabinspect.inspectors.frames.optics import Optics
from fabinspect.inspectors.frames.robust import TINY
from fabinspect.inspectors.frames.scan.rings import RINGS, SECTORS, Spectra


class State(NamedTuple):
    focus_error: float = 0  # in depths of focus, from the recipe's defocus
    cutoff: float = 1  # over the recipe's: a higher magnification or a smaller aperture lowers it
    blur: float = 0  # a Gaussian's sigma, in the finest period that the lens passes
    smear: float = 0  # how far the wafer moves in an exposure, in those periods; negative across the scan

    @property
    def errors(self) -> Array:
        return _errors(np.array(self))


class Fit(NamedTuple):
    state: State
    roughness: float  # its power
    may_be_lost: bool  # so far from focus that the rings are too fine to show


FOCUS_ERRORS = np.sinh(np.linspace(-2.8, 2.8, 71))
CUTOFFS = np.array([0.5, 0.6, 0.7, 0.8, 0.87, 0.93, 0.97, 1, 1.03, 1.07, 1.15, 1.25, 1.4])
SOFTENINGS = np.array(
    [(blur, 0) for blur in (0, 0.08, 0.12, 0.16, 0.2, 0.26, 0.34, 0.5)]
    + [(0, sign * smear) for smear in (0.5, 0.75, 1, 1.3, 2) for sign in (1, -1)]
)
SOUND_SIGMAS = State(0.2, 0.03, 0.08, 0.3)
# Surprises are in units of chi-squared. By its Cauchy prior any fault is possible, but not all at once.
PRIOR_WEIGHT, MOST_SURPRISE, LOST_SURPRISE = 4, 36, 2
MODEL_ERROR = 0.04  # of the power: real roughness is not quite white, nor a real pupil ideal
SAMPLES_A_RING = 4
ANGLES = (np.arange(4 * SECTORS) + 0.5) / (4 * SECTORS) * np.pi / 2


class States:
    def __init__(self, optics: Optics) -> None:
        self._optics = optics = optics.binned()
        self.reach = min(CUTOFFS[-1] * optics.cutoff_per_px, 0.5)  # in cycles a cell
        self.radii = (np.arange(RINGS * SAMPLES_A_RING) + 0.5) * self.reach / (RINGS * SAMPLES_A_RING)
        # The sign of the defocus does not show in the roughness, so it is taken to be the recipe's.
        errors = FOCUS_ERRORS[self.defocus_nm(FOCUS_ERRORS) * (optics.defocus_nm or 1) >= 0]
        focus, cutoff, softening = np.indices((len(errors), len(CUTOFFS), len(SOFTENINGS))).reshape(3, -1)
        grid = np.column_stack([errors[focus], CUTOFFS[cutoff], SOFTENINGS[softening]])
        surprise = PRIOR_WEIGHT * np.log1p(_errors(grid) ** 2).sum(axis=1)
        tried = surprise < MOST_SURPRISE
        lenses = _by_ring(self._lens(errors[:, None, None], CUTOFFS[:, None]).real ** 2)
        softened = np.array([self._softened(*each) ** 2 for each in SOFTENINGS])
        envelopes = _by_ring(softened.reshape(len(SOFTENINGS), SECTORS, -1, len(self.radii)).mean(axis=2))
        shapes = lenses[focus[tried], cutoff[tried], None] * envelopes[softening[tried]]
        lost = np.tile(_by_ring(abs(self._lens(0, 1)) ** 2 / 2), SECTORS)
        self._grid, self._surprise = grid[tried], np.append(surprise[tried], LOST_SURPRISE)
        self._shapes = np.vstack([shapes.reshape(len(shapes), -1), lost])
        self._squares = self._shapes**2

    def defocus_nm(self, focus_error: Array | float) -> Array:
        return np.asarray(self._optics.defocus_nm + focus_error * self._optics.depth_nm)

    def transfer(self, state: State) -> Array:
        """[angle, radius]"""
        return np.asarray(
            self._lens(state.focus_error, state.cutoff) * self._softened(state.blur, state.smear)
        )

    def fit(self, spectra: Spectra) -> Fit:
        """The posterior mean around the best state, by reweighted least squares."""
        counts = spectra.counts.ravel()
        level = float(np.average(spectra.wafer, weights=spectra.counts * spectra.wafer + TINY**4)) + TINY**2
        power, noise = spectra.wafer.ravel() / level, spectra.frame.ravel() / spectra.views / level
        expected = np.ones_like(power)
        for _ in range(3):
            # A ring's variance is its squared power over its count, and a little more for the taper.
            weights = (counts / (1.3 * expected**2 + MODEL_ERROR**2 * counts + TINY)).astype(np.float32)
            overlap = np.maximum(self._shapes @ (weights * (power - noise).astype(np.float32)), 0)
            roughness = overlap / (self._squares @ weights + TINY)
            merit = roughness * overlap - self._surprise
            best = merit[:-1].argmax()
            expected = (power + 2 * (noise + roughness[best] * self._shapes[best])) / 3
        around = np.flatnonzero(merit[:-1] > merit[best] - 10)
        around = around[
            (abs(self._grid[around] - self._grid[best]) < np.multiply(2, SOUND_SIGMAS)).all(axis=1)
        ]
        state = np.average(self._grid[around], axis=0, weights=np.exp((merit[around] - merit[best]) / 2))
        return Fit(State(*state), float(roughness[best] * level), bool(merit[-1] > merit[best]))

    def _lens(self, focus_error: Array | float, cutoff: Array | float) -> Array:
        radius = self.radii / self._optics.cutoff_per_px / cutoff
        return np.asarray(self._optics.pupil(radius, self.defocus_nm(focus_error)) * np.sinc(self.radii))

    def _softened(self, blur: float, smear: float) -> Array:
        radius = self.radii / self._optics.cutoff_per_px
        along = np.cos(ANGLES) if smear > 0 else np.sin(ANGLES)
        return np.asarray(
            np.exp(-2 * (np.pi * blur * radius) ** 2) * np.sinc(smear * np.outer(along, radius))
        )


def _errors(states: Array) -> Array:
    """In the sigmas of a sound tool."""
    return np.asarray(abs(states - State()) / SOUND_SIGMAS)


def _by_ring(powers: Array) -> Array:
    return np.asarray(powers.reshape(*powers.shape[:-1], RINGS, -1).mean(axis=-1), np.float32)
