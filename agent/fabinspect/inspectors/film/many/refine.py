"""Many layers: the network's estimate, refined by a physical fit under the process's prior."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from fabinspect.arrays import Array
from fabinspect.bundle import Bundle
from fabinspect.inspectors.film.estimate import Estimate
from fabinspect.inspectors.film.fit import Fit, Prior, fit, invert, solver
from fabinspect.inspectors.film.light.optics import Grid
from fabinspect.inspectors.film.light.stack import Stack
from fabinspect.inspectors.film.many.appraisal import Appraiser, Settled
from fabinspect.inspectors.film.many.approach import approach
from fabinspect.inspectors.film.many.artefacts import Measurement
from fabinspect.inspectors.film.many.network import NetworkInput
from fabinspect.inspectors.film.many.outliers import JUMP_NM, MIN_EVIDENCE, Jumps
from fabinspect.inspectors.film.settings import Settings

STEPS, TOLERANCE = 4, 10
TRUSTED = 0.7  # new slopes cost as much as ten steps on the old
START_SIGMAS = 8
ROUNDS = 5  # of choosing outliers and fitting again
SWING = 0.1  # of every thickness, over which to look for the fringe
ASTRAY = 1.5  # times the expected residual, if neighbouring rows are also this much related:
RELATED = 0.3
MANY_JUMPS = 3  # so many may be the mark of a fit gone astray


class Refine:
    def __init__(self, bundle: Bundle, settings: Settings, stack: Stack) -> None:
        self.settings, self.stack, self.arrays = settings, stack, bundle.arrays
        self.network = bundle.network()
        self.layers = layers = len(stack.unknown)
        mean = self.arrays["mean"]
        self.prior = Prior.unbounded(mean, invert(self.arrays["covariance"].astype(float)))
        self.appraise = Appraiser(settings, self.arrays, stack, self.prior)
        reach = START_SIGMAS * np.sqrt(self.arrays["covariance"].diagonal())
        self.start_bounds = mean - reach, mean + reach  # on another stack the network says anything
        self.swing = np.where(np.arange(len(mean)) < layers, SWING * mean, 0)

    def on(self, grid: Grid) -> "_Refiner":
        return _Refiner(self, grid)

    def prior_with(self, outliers: list[int]) -> Prior:
        """Woodbury's identity adds the variance of a jump to each of them."""
        if not outliers:
            return self.prior
        rows = self.prior.precision[outliers]
        inner = rows[:, outliers] + np.eye(len(outliers)) / JUMP_NM**2
        return replace(self.prior, precision=self.prior.precision - rows.T @ np.linalg.solve(inner, rows))


class _Refiner:
    def __init__(self, refine: Refine, grid: Grid) -> None:
        self.refine, arrays = refine, refine.arrays
        stack = refine.stack
        self.model = Measurement(stack, grid, stack.first_term + len(stack.terms), arrays["artefacts"])
        self.input = NetworkInput(grid, refine.settings, arrays["network_nm"])
        self.noise = np.interp(grid.wavelength_nm, arrays["network_nm"], arrays["noise"]).astype(np.float32)

    def __call__(self, signal: Array) -> Estimate:
        refine, tries = self.refine, []
        if not self.input.problem:
            [start] = refine.network(self.input(signal))
            tries.append(self._settle(signal, start[0].clip(*refine.start_bounds)))
        if not tries or _is_astray(tries[0]):
            start = approach(self.model, signal, refine.prior.mean, refine.swing, refine.prior)
            tries.append(self._settle(signal, start))
        return refine.appraise(min(tries, key=self._cost))

    def _cost(self, settled: Settled) -> float:
        """On one scale, whatever noise each fit assumed."""
        chi_squared = settled.residual.size * (settled.excess / self.refine.settings.noise_inflation) ** 2
        return chi_squared + 2 * MIN_EVIDENCE * len(settled.freed)

    def _settle(self, signal: Array, x: Array) -> Settled:
        """Fit, and again for as long as the outliers or the size of the noise change.

        The first fit takes one set of slopes, which shows an outlier before more are spent on it.
        """
        refine, freed, assumed = self.refine, list[int](), 1.0
        for attempt in range(ROUNDS):
            prior = refine.prior_with(freed)
            weight = 1 / (self.noise * (assumed * refine.settings.noise_inflation))
            found = fit(self.model, signal, weight, x, prior, STEPS if attempt else 1, TOLERANCE, TRUSTED)
            residual = found.residual.reshape(signal.shape) / weight
            excess = math.sqrt(np.square(residual / self.noise).mean())
            jumps, optimum_with = self._jumps(found, prior, trust=min(1, assumed / excess) ** 2)
            likeliest, is_final = jumps.likeliest(), found.has_converged or attempt > 0
            needed = excess if excess > ASTRAY and is_final else 1
            is_same = set(likeliest) == set(freed)
            is_settled = is_final and is_same and 1 / ASTRAY < needed / assumed < ASTRAY
            is_hopeless = attempt > 1 and residual.std() > refine.settings.max_residual
            if is_settled or is_hopeless or attempt == ROUNDS - 1:
                break
            x, freed, assumed = found.x if is_same else optimum_with(likeliest), likeliest, needed
        freed.sort(key=partial(jumps.evidence_for, among=list(freed)), reverse=True)
        return Settled(found, prior, residual, excess, freed, jumps)

    def _jumps(self, found: Fit, used: Prior, trust: float) -> tuple[Jumps, Callable[[list[int]], Array]]:
        """Take the spectrum's share out of the fit's posterior, and put it under the plain prior.

        Also gives where the fit would end, were the model linear and some layers let jump.
        """
        precision, layers = self.refine.prior.precision, self.refine.layers
        solve = solver(trust * (found.precision - used.precision) + precision)
        response, away = solve(precision[:layers].T), solve(trust * (found.precision @ (found.x - used.mean)))
        jumps = Jumps(precision[:layers] @ away, precision[:layers, :layers] - precision[:layers] @ response)
        return jumps, lambda freed: used.mean + away + response[:, freed] @ jumps.sizes_nm(freed)


def _is_astray(settled: Settled) -> bool:
    is_related = settled.shared_rms**2 > RELATED * np.square(settled.residual).mean()
    return len(settled.freed) >= MANY_JUMPS or bool(settled.excess > ASTRAY and is_related)
