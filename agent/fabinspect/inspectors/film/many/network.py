"""Many layers from the network alone, with a second network to notice spectra unlike its training."""

import math
from dataclasses import replace

import numpy as np

from fabinspect.arrays import Array
from fabinspect.bundle import Bundle
from fabinspect.errors import InputError
from fabinspect.inspectors.film.estimate import Estimate
from fabinspect.inspectors.film.light.optics import Grid
from fabinspect.inspectors.film.rows import Resampling
from fabinspect.inspectors.film.settings import Settings
from fabinspect.inspectors.film.usual import Usual

WIDEST_GAP = 3  # between a reading's rows, in steps of the network's grid
OUTLIER_SIGMAS = 7.0


class NetworkInput:
    """From a reading's signal to the network's input, or the `problem` that stands in the way."""

    def __init__(self, grid: Grid, settings: Settings, network_nm: Array) -> None:
        self.resampling = Resampling.between(grid, settings.angles_deg, network_nm)
        self.form = replace(grid, pure=settings.network_is_pure, folded=settings.network_is_folded)
        step_nm = np.diff(network_nm).max(initial=0)
        self.problem = None
        if self.resampling is None or self.resampling.gap_nm.max() > WIDEST_GAP * step_nm:
            self.problem = (
                f"rows from {network_nm[0]:g} to {network_nm[-1]:g} nm, "
                f"at most {WIDEST_GAP * step_nm:.2g} nm apart, at {settings.angles_deg} degrees"
            )
        elif grid.pure > self.form.pure:
            self.problem = "N, C and S, as psi and delta lack the depolarisation that it learned from"

    def __call__(self, signal: Array) -> Array:
        """Flattened from [angle, channel, wavelength]."""
        assert self.resampling
        return self.form.in_its_form(self.resampling(signal)).swapaxes(0, 1).astype("f4").reshape(1, -1)


class Unrefined:
    def __init__(self, bundle: Bundle, settings: Settings) -> None:
        self.settings, self.arrays = settings, bundle.arrays
        self.network, self.guard = bundle.network(), bundle.network("guard")
        self.usual = Usual(settings, self.arrays)

    def on(self, grid: Grid) -> "_Predictor":
        return _Predictor(self, grid)


class _Predictor:
    def __init__(self, method: Unrefined, grid: Grid) -> None:
        self.method = method
        settings, network_nm = method.settings, method.arrays["network_nm"]
        self.input = NetworkInput(grid, settings, network_nm)
        if self.input.problem:
            raise InputError(f"this model is not refined by a fit, so it needs {self.input.problem}")
        angle = np.abs(grid.angle_deg[:, np.newaxis] - settings.angles_deg).argmin(axis=1)
        nearest = np.interp(grid.wavelength_nm, network_nm, np.arange(len(network_nm))).round().astype(int)
        self.in_network = (angle * grid.channels + np.arange(grid.channels)[:, np.newaxis]) * len(
            network_nm
        ) + nearest

    def __call__(self, signal: Array) -> Estimate:
        method, arrays = self.method, self.method.arrays
        features = self.input(signal)
        [[x]], [[residual], [strangeness]] = method.network(features), method.guard(features)
        sigma_nm = arrays["sigma_nm"]
        estimate = Estimate(
            x[: len(sigma_nm)].astype(float), sigma_nm, sigma_nm, residual.take(self.in_network)
        )
        estimate.misfit = float(strangeness)
        self._name_outliers(x, estimate)
        method.usual.check(x, estimate)
        if strangeness > 1:
            estimate.oddity = (
                f"the spectrum is unlike those that the network learned from, by {strangeness:.1f} times the "
                "limit: is it another stack, or an outlier? A refined model can tell"
            )
        return estimate

    def _name_outliers(self, x: Array, estimate: Estimate) -> None:
        """By the paper's threshold or, for our own network, by the pattern that one jump leaves."""
        arrays = self.method.arrays
        away = x - arrays["mean"]
        if "jump_scores" in arrays:
            scores = np.abs(arrays["jump_scores"] @ away.astype("f4")) / OUTLIER_SIGMAS
            outliers = [int(scores.argmax())]
        else:
            scores = np.abs(away) / (self.method.settings.outlier_nm or math.inf)
            outliers = np.argsort(-scores).tolist()
        estimate.outliers = [i for i in outliers if scores[i] > 1]
        estimate.doubt = math.exp(-5 * abs(scores.max() - 1))
