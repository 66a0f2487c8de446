"""A few unknown layers: fit from every start that could rival the best, so as never to miss the fringe."""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from fabinspect.bundle import Bundle
from fabinspect.inspectors.film.estimate import Estimate
from fabinspect.inspectors.film.fit import Fit, Prior, fit, solve
from fabinspect.inspectors.film.library import Library, Space, features, scattered_rows
from fabinspect.inspectors.film.optics import Grid, Optics
from fabinspect.inspectors.film.rows import Resampling
from fabinspect.inspectors.film.settings import Settings
from fabinspect.inspectors.film.simd import Array
from fabinspect.inspectors.film.stack import Stack
from fabinspect.inspectors.film.usual import Usual

# What even a good model misses, in rms. It is smooth, so a spectrum holds only a few independent
# values of it however many rows it has.
MODEL_ERROR = {"ellipsometry": 0.002, "reflectance": 0.001}
INDEPENDENT_ERRORS = 12
TOLERANCE = 0.5  # of the cost, which is about INDEPENDENT_ERRORS for a good fit
STEPS = 40
STRIDE_FRINGES = 0.25
BASIN_FRINGES = 0.2  # starts this close lead to one solution
CANDIDATES = 2048
STARTS, STARTS_ONCE_EXPLAINED = 300, 40
ROWS_A_FRINGE = 6  # fewer cannot be interpolated
SAME_NM = 0.5
INDEX_SIGMAS = 1.5  # how far a fitted index may move, in sizes of its first term


class Search:
    def __init__(self, bundle: Bundle, settings: Settings, stack: Stack) -> None:
        self.settings, self.stack = settings, stack
        self.network = bundle.network()
        self.network_nm = bundle.arrays["network_nm"]
        self.entries = bundle.arrays["entries"]
        self.network_slack = float(bundle.arrays["slack"])
        self.space = space = Space.of(stack, settings)
        self.layers = len(stack.unknown)
        is_layer = np.arange(len(space.low)) < self.layers
        # A thickness may leave its range, to be reported as outside it and not as at its edge.
        sigma = np.where(is_layer, 10 * (space.high - space.low), 1)
        self.prior = Prior(
            mean=(space.low + space.high) / 2,
            precision=np.diag(sigma**-2.0),
            lowest=np.where(is_layer, 0, -np.inf),
            stride=STRIDE_FRINGES * space.period,
        )
        self.usual = Usual(settings, bundle.arrays) if settings.references else None
        self.calibration_sigma_nm = bundle.arrays.get("sigma_nm", 0)
        self.model_error = MODEL_ERROR[settings.measures]

    def on(self, grid: Grid) -> "_Searcher":
        return _Searcher(self, grid)


class _Searcher:
    def __init__(self, search: Search, grid: Grid) -> None:
        self.search, self.grid = search, grid
        self.optics = Optics(search.stack, grid)
        self.few_rows = scattered_rows(len(grid.wavelength_nm))
        self.values = grid.channels * len(grid.wavelength_nm)
        self.noise = self._noise(self.values)
        self.resampling = self._resampling()

    def __call__(self, signal: Array) -> Estimate:
        solutions = sorted(self._solutions(signal), key=lambda solution: solution.cost)
        best, layers = solutions[0], self.search.layers
        sigma_nm = np.hypot(self._sigma(best)[:layers], self.search.calibration_sigma_nm)
        residual = best.residual.reshape(signal.shape) * self.noise
        estimate = Estimate(best.x[:layers], sigma_nm, residual)
        for rival in solutions[1:]:
            distinct = np.abs(rival.x - best.x)[:layers] > np.maximum(3 * sigma_nm, SAME_NM)
            if distinct.any() and self._rms(rival) < self._rival_rms(best):
                estimate.objection = (
                    f"the reading does not determine the thickness: {_listed(best.x[:layers])} nm and "
                    f"{_listed(rival.x[:layers])} nm fit it alike. Measure more wavelengths or angles, "
                    "or narrow range_nm"
                )
                break
        if len(best.x) > layers:
            self._report_indices(best.x[layers:], estimate)
        if self.search.usual:
            self.search.usual.check(best.x[:layers], estimate)
        return estimate

    def _solutions(self, signal: Array) -> Iterator[Fit]:
        """Branch and bound: a solution within some rms has an entry within that rms plus the slack."""
        search = self.search
        distances, slack = self._distances(signal)
        start = search.entries[distances.argmin()]
        best = self._fit(self.optics, signal, start)
        yield best
        bound = self._rival_rms(best)
        candidates = np.flatnonzero(distances < min(bound, search.settings.max_residual) + slack)
        candidates = candidates[distances[candidates].argsort()[:CANDIDATES]]
        starts = self._away_from(best.x, search.entries[candidates])
        if not len(starts):
            return
        rough_signal = signal[:, self.few_rows]
        found = [best.x]
        for tried in range(STARTS):
            if not len(starts) or (tried >= STARTS_ONCE_EXPLAINED and self._is_explained(best)):
                return
            rough = self._fit(self.rough_optics, rough_signal, starts[0])
            starts = self._away_from(rough.x, self._away_from(starts[0], starts))
            is_new = np.abs(np.array(found) - rough.x)[:, : search.layers].max(axis=1).min() > SAME_NM
            if is_new and self._rms(rough) < 1.2 * bound:
                found.append(rough.x)
                yield (solution := self._fit(self.optics, signal, rough.x))
                best = min(best, solution, key=lambda solution: solution.cost)
                bound = self._rival_rms(best)

    def _distances(self, signal: Array) -> tuple[Array, float]:
        if self.resampling is None:
            return self.library.distances(features(signal[:, self.few_rows])), self.library.slack
        [distances] = self.search.network(features(self.resampling(signal))[np.newaxis])
        return distances[0], self.search.network_slack

    def _resampling(self) -> Resampling | None:
        """Onto the network's grid, if this one covers it and resolves the thickest stack's fringes."""
        search, stack = self.search, self.search.stack
        resampling = Resampling.between(self.grid, search.settings.angles_deg, search.network_nm)
        deepest_nm = stack.thickness_nm.copy()
        deepest_nm[stack.unknown] = search.space.high[: search.layers]
        path_nm = 2 * deepest_nm @ stack.at(search.network_nm, stack.index).real[stack.materials[:-1]]
        fringe_nm = search.network_nm**2 / path_nm
        return resampling if resampling and (resampling.gap_nm * ROWS_A_FRINGE < fringe_nm).all() else None

    @cached_property
    def rough_optics(self) -> Optics:
        return Optics(self.search.stack, self.grid.take(self.few_rows))

    @cached_property
    def library(self) -> Library:
        """The network's library again, on a grid that the network was not built for."""
        return Library.simulate(self.rough_optics, self.search.space, self.search.entries)

    def _noise(self, values: int) -> float:
        return self.search.model_error * math.sqrt(max(1, values / INDEPENDENT_ERRORS))

    def _fit(self, optics: Optics, signal: Array, start: Array) -> Fit:
        return fit(optics, signal, 1 / self._noise(signal.size), start, self.search.prior, STEPS, TOLERANCE)

    def _away_from(self, x: Array, starts: Array) -> Array:
        away: Array = starts[np.square((starts - x) / self.search.space.period).sum(1) > BASIN_FRINGES**2]
        return away

    def _rms(self, solution: Fit) -> float:
        residual = solution.residual
        return math.sqrt(residual @ residual / len(residual)) * self._noise(len(residual))

    def _smooth_rms(self, solution: Fit) -> float:
        """The part of the residual that neighbouring rows share, which white noise does not add to."""
        residual = solution.residual
        if len(residual) < 4 * INDEPENDENT_ERRORS:
            return self._rms(solution)
        return math.sqrt(abs(residual[1:] @ residual[:-1]) / len(residual)) * self.noise

    def _is_explained(self, solution: Fit) -> bool:
        return self._smooth_rms(solution) < self.search.model_error

    def _rival_rms(self, best: Fit) -> float:
        """Another solution below this rms could be the truth, hidden by noise or the model's error."""
        error = max(self._smooth_rms(best), 1.5 * self.search.model_error)
        return math.sqrt(self._rms(best) ** 2 * (1 + 9 / self.values) + error**2)

    def _sigma(self, best: Fit) -> Array:
        """From the noise, the model's error, and the uncertainty of the constants that were held."""
        free, search = len(best.x), self.search
        smooth = max(self._smooth_rms(best), search.model_error / 2) / search.model_error
        scale = smooth**2 + (self._rms(best) / self.noise) ** 2
        information = best.precision - search.prior.precision
        covariance = solve(information / scale + search.prior.precision, np.eye(free))
        shifts = covariance @ (best.slopes[:free] @ best.slopes[free:].T) / scale
        sigma: Array = np.sqrt(np.abs(covariance.diagonal()) + np.square(shifts).sum(axis=1))
        return sigma

    def _report_indices(self, weights: Array, estimate: Estimate) -> None:
        """Each fitted material's n in mid-spectrum. One far from the recipe's is another material."""
        stack, names = self.search.stack, self.search.settings.materials
        middle = np.abs(stack.table_nm - np.median(self.grid.wavelength_nm)).argmin()
        materials, terms = stack.term_materials[: len(weights)], stack.terms[: len(weights), middle].real
        at_nm, fitted = round(stack.table_nm[middle]), {}
        for material in np.unique(materials):
            own = materials == material
            nominal, change = stack.index[material, middle].real, weights[own] @ terms[own]
            fitted[names[material]] = round(float(nominal + change), 4)
            estimate.misfit = max(
                estimate.misfit, ratio := float(abs(change) / (INDEX_SIGMAS * terms[own][0]))
            )
            if ratio > 1:
                estimate.objection = (
                    f"{names[material]} fits with n = {nominal + change:.3f} at {at_nm} nm, "
                    f"where the model has {nominal:.3f}: is it another material?"
                )
        estimate.findings = {"index": fitted, "index_at_nm": at_nm}


def _listed(thickness_nm: Array) -> str:
    return " / ".join(f"{value:.1f}" for value in thickness_nm)
