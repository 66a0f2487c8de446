"""A few unknown layers: fit from every start that could rival the best, so as never to miss the fringe."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from fabinspect.arrays import Array
from fabinspect.bundle import Bundle
from fabinspect.inspectors.film.estimate import Estimate
from fabinspect.inspectors.film.few.library import Library, Space, features, scattered_rows
from fabinspect.inspectors.film.few.noise import MODEL_ERROR, Solution, noise_of
from fabinspect.inspectors.film.few.unlisted import Rival
from fabinspect.inspectors.film.fit import Prior, fit, solver
from fabinspect.inspectors.film.light.optics import Grid, Optics
from fabinspect.inspectors.film.light.stack import Stack
from fabinspect.inspectors.film.rows import Resampling
from fabinspect.inspectors.film.settings import Settings
from fabinspect.inspectors.film.usual import Usual

STEPS, TOLERANCE = 30, 0.5  # the cost of a good fit is about 10
STRIDE_FRINGES = 0.25
BASIN_FRINGES = 0.2  # starts this close lead to one solution
SAME_NM = 0.5  # solutions this close are one
CANDIDATES = 2048
STARTS, STARTS_ONCE_EXPLAINED = 300, 40
ROUGH_MARGIN = 1.2  # on the rms of a few rows, against that of them all
HOP_ERROR_FRINGES = 0.05
ROWS_A_FRINGE = 6  # fewer cannot be interpolated
INDEX_SIGMAS = 1.5  # how far a fitted index may move, in sizes of its first term


class Search:
    def __init__(self, bundle: Bundle, settings: Settings, stack: Stack) -> None:
        self.settings, self.stack = settings, stack
        self.network = bundle.network()
        self.network_nm, self.entries = bundle.arrays["network_nm"], bundle.arrays["entries"]
        self.network_slack = float(bundle.arrays["slack"])
        self.calibration_variance = np.square(bundle.arrays.get("sigma_nm", 0))
        self.usual = Usual(settings, bundle.arrays) if settings.references else None
        self.model_error = MODEL_ERROR[settings.measures]
        self.space = space = Space.of(stack, settings)
        self.layers = len(stack.unknown)
        self._per_basin = (BASIN_FRINGES * space.period) ** -2
        is_layer = np.arange(len(space.low)) < self.layers
        # A thickness may leave its range, to be reported as outside it and not as at its edge.
        sigma = np.where(is_layer, 10 * (space.high - space.low), 1)
        self.prior = Prior(
            mean=(space.low + space.high) / 2,
            precision=np.diag(sigma**-2.0),
            lowest=np.where(is_layer, 0, -np.inf),
            stride=STRIDE_FRINGES * space.period,
        )

    def on(self, grid: Grid) -> "_Searcher":
        return _Searcher(self, grid)

    def solve(self, optics: Optics, signal: Array, start: Array) -> Solution:
        weight = 1 / noise_of(self.model_error, signal.size)
        return Solution.of(fit(optics, signal, weight, start, self.prior, STEPS, TOLERANCE), self.model_error)

    def is_away(self, x: Array, starts: Array) -> Array:
        away: Array = np.square(starts - x) @ self._per_basin > 1
        return away

    def is_rival(self, other: Solution, best: Solution, sigma_nm: Array) -> bool:
        thickness_nm, margin_nm = other.fit.x[: self.layers], np.maximum(3 * sigma_nm, SAME_NM)
        in_range = thickness_nm.clip(self.space.low[: self.layers], self.space.high[: self.layers])
        return bool(
            other.rms < best.rival_rms
            and (np.abs(thickness_nm - best.fit.x[: self.layers]) > margin_nm).any()
            and (np.abs(thickness_nm - in_range) < margin_nm).all()
        )


class _Searcher:
    def __init__(self, search: Search, grid: Grid) -> None:
        self.search, self.grid = search, grid
        self.optics = Optics(search.stack, grid)
        self.few_rows = scattered_rows(len(grid.wavelength_nm))
        self.resampling = self._resampling()

    def __call__(self, signal: Array) -> Estimate:
        search, layers = self.search, self.search.layers
        best, *others = sorted(self._solutions(signal), key=lambda solution: solution.fit.cost)
        x, (from_reading, from_constants) = best.fit.x, best.uncertainty(search.prior)
        sigma_nm = np.sqrt((from_reading + from_constants)[:layers] + search.calibration_variance)
        residual = best.fit.residual.reshape(signal.shape) * best.noise
        estimate = Estimate(x[:layers], sigma_nm, np.sqrt(from_reading[:layers]), residual)
        if rival := next((other for other in others if search.is_rival(other, best, sigma_nm)), None):
            estimate.objection = (
                f"the reading does not determine the thickness: {_listed(x[:layers])} nm and "
                f"{_listed(rival.fit.x[:layers])} nm fit it alike. Measure more wavelengths or angles, "
                "or narrow range_nm"
            )
        if len(x) > layers:
            self._report_indices(x[layers:], estimate)
        if search.usual:
            search.usual.check(x[:layers], estimate)
        elif best.rms < search.settings.max_residual and best.strains_the_constants():
            self.rival.check(signal, best, estimate)
        return estimate

    def _solutions(self, signal: Array) -> Iterator[Solution]:
        """Branch and bound: a solution within some rms has an entry within that rms plus the slack."""
        search = self.search
        distances, slack = self._distances(signal)
        yield (best := search.solve(self.optics, signal, search.entries[distances.argmin()]))
        near = np.flatnonzero(distances < min(best.rival_rms, search.settings.max_residual) + slack)
        near = near[search.is_away(best.fit.x, search.entries[near])]
        if not len(near) and not search.settings.fitted_terms:
            return
        starts = search.entries[near[distances[near].argsort()[:CANDIDATES]]]
        starts, found = np.vstack([*self._hops(best.fit.x), starts]), [best.fit.x]
        rough_signal = signal[:, self.few_rows]
        for tried in range(STARTS):
            if not len(starts) or (tried >= STARTS_ONCE_EXPLAINED and best.is_explained):
                return
            rough = search.solve(self.rough_optics, rough_signal, starts[0])
            starts = starts[search.is_away(starts[0], starts) & search.is_away(rough.fit.x, starts)]
            is_new = np.abs(np.array(found) - rough.fit.x)[:, : search.layers].max(axis=1).min() > SAME_NM
            if is_new and rough.rms < ROUGH_MARGIN * best.rival_rms:
                found.append(rough.fit.x)
                yield (solution := search.solve(self.optics, signal, rough.fit.x))
                if solution.fit.cost < best.fit.cost - TOLERANCE:
                    best, starts = solution, np.vstack([*self._hops(solution.fit.x), starts])

    def _hops(self, x: Array) -> Iterator[Array]:
        """Starts with one fringe more or fewer in a layer, which a fitted dispersion can nearly hide."""
        search, stack, grid = self.search, self.search.stack, self.rough_optics.grid
        index, terms, term_materials = self._rough_constants
        for layer, material in enumerate(stack.materials[stack.unknown]):
            shapes = terms * (term_materials == material)[:, np.newaxis]
            n = index[material] + x[search.layers :] @ shapes
            q = np.sqrt(np.maximum(n**2 - np.sin(np.radians(grid.angle_deg)) ** 2, 0.1))
            # The slopes of the order 2 d q / wavelength, which is to change by one in every row.
            by_thickness = np.outer(np.arange(search.layers) == layer, q)
            slopes = 2 * np.vstack([by_thickness, x[layer] * n / q * shapes]) / grid.wavelength_nm
            precision = slopes @ slopes.T / len(q) + HOP_ERROR_FRINGES**2 * search.prior.precision
            hop = solver(precision)(slopes.mean(axis=1))
            for start in (x - hop, x + hop):
                if search.space.low[layer] <= start[layer] <= search.space.high[layer]:
                    yield start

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
        widest_nm = stack.fringes_nm(deepest_nm, search.network_nm) / ROWS_A_FRINGE
        return resampling if resampling and (resampling.gap_nm < widest_nm).all() else None

    @cached_property
    def rough_optics(self) -> Optics:
        return Optics(self.search.stack, self.grid.take(self.few_rows))

    @cached_property
    def rival(self) -> Rival:
        return Rival(self.search.stack, self.grid, self.search.prior)

    @cached_property
    def library(self) -> Library:
        """The network's library again, on a grid that the network was not built for."""
        return Library.simulate(self.rough_optics, self.search.space, self.search.entries)

    @cached_property
    def _rough_constants(self) -> tuple[Array, Array, Array]:
        stack, wavelength_nm = (
            self.search.stack.with_terms(self.search.settings.fitted_terms),
            self.rough_optics.grid.wavelength_nm,
        )
        return (
            stack.at(wavelength_nm, stack.index).real,
            stack.at(wavelength_nm, stack.terms).real,
            stack.term_materials,
        )

    def _report_indices(self, weights: Array, estimate: Estimate) -> None:
        """Each fitted material's n in mid-spectrum. One far from the model's is another material."""
        index, terms, materials = self._rough_constants
        names, middle = (
            self.search.settings.materials,
            self.rough_optics.grid.wavelength_nm.argsort()[index.shape[1] // 2],
        )
        at_nm, fitted = round(self.rough_optics.grid.wavelength_nm[middle], 1), {}
        for material in dict.fromkeys(materials):
            own = materials == material
            nominal, change = index[material, middle], weights[own] @ terms[own, middle]
            fitted[names[material]] = round(float(nominal + change), 4)
            ratio = float(abs(change) / (INDEX_SIGMAS * terms[own, middle][0]))
            estimate.misfit = max(estimate.misfit, ratio)
            if ratio > 1:
                estimate.objection = (
                    f"{names[material]} fits with n = {nominal + change:.3f} at {at_nm:.0f} nm, where "
                    f"the model has {nominal:.3f}: is it another material?"
                )
        estimate.findings = {"index": fitted, "index_at_nm": float(at_nm)}


def _listed(thickness_nm: Array) -> str:
    return " / ".join(f"{value:.1f}" for value in thickness_nm)
