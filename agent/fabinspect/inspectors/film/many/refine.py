"""Many layers: the network's estimate, refined by a physical fit under the process's prior."""

import math
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from fabinspect.arrays import Array
from fabinspect.bundle import Bundle
from fabinspect.inspectors.film.estimate import Estimate
from fabinspect.inspectors.film.fit import Fit, Prior, fit, invert
from fabinspect.inspectors.film.light.optics import Grid
from fabinspect.inspectors.film.light.stack import Stack
from fabinspect.inspectors.film.many.approach import approach
from fabinspect.inspectors.film.many.artefacts import Measurement
from fabinspect.inspectors.film.many.network import NetworkInput
from fabinspect.inspectors.film.many.outliers import JUMP_NM, MIN_EVIDENCE, Jumps
from fabinspect.inspectors.film.settings import Settings
from fabinspect.inspectors.film.usual import Usual

STEPS, TOLERANCE = 4, 10
START_SIGMAS = 8
ROUNDS = 4  # of choosing outliers and fitting again
SWING = 0.1  # of every thickness, over which to look for the fringe
# The residual, as a multiple of the references': above the first a fit has gone astray, and above the
# second the model cannot vouch for it.
ASTRAY, UNEXPLAINED = 1.5, 3.0
RELATED = 0.3  # the correlation between neighbouring rows
MANY_JUMPS = 3  # so many may be the mark of a fit gone astray
BLIND_NM = 2.0  # a reading that tells a layer's jump no better than this does not measure that layer
ROUGH = 3.0  # times the usual distance from the prior's mean, squared


class Refine:
    def __init__(self, bundle: Bundle, settings: Settings, stack: Stack) -> None:
        self.settings, self.stack, self.arrays = settings, stack, bundle.arrays
        self.network = bundle.network()
        self.usual = Usual(settings, self.arrays)
        self.layers = layers = len(stack.unknown)
        mean = self.arrays["mean"]
        self.prior = Prior.unbounded(mean, invert(self.arrays["covariance"].astype(float)))
        reach = START_SIGMAS * np.sqrt(self.arrays["covariance"].diagonal())
        self.start_bounds = mean - reach, mean + reach  # on another stack the network says anything
        self.swing = np.where(np.arange(len(mean)) < layers, SWING * mean, 0)

    def on(self, grid: Grid) -> "_Refiner":
        return _Refiner(self, grid)

    def prior_with(self, outliers: list[int]) -> Prior:
        """Woodbury's identity adds the variance of a jump to each of them."""
        rows = self.prior.precision[outliers]
        inner = rows[:, outliers] + np.eye(len(outliers)) / JUMP_NM**2
        return replace(self.prior, precision=self.prior.precision - rows.T @ np.linalg.solve(inner, rows))


class _Settled(NamedTuple):
    fit: Fit
    residual: Array
    excess: float  # the residual as a multiple of the expected noise
    freed: list[int]  # the layers that were let jump
    jumps: Jumps
    covariance: Array  # of the posterior, had none been

    @property
    def is_astray(self) -> bool:
        """A noisier lamp also raises the residual, but leaves neighbouring rows unrelated."""
        residual = self.fit.residual
        if len(self.freed) >= MANY_JUMPS:
            return True
        return self.excess > ASTRAY and bool(residual[1:] @ residual[:-1] > RELATED * (residual @ residual))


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
        if not tries or tries[0].is_astray:
            start = approach(self.model, signal, refine.prior.mean, refine.swing, refine.prior)
            tries.append(self._settle(signal, start))
        return self._estimate(min(tries, key=self._cost))

    def _cost(self, settled: _Settled) -> float:
        """On one scale, whatever noise each fit assumed."""
        chi_squared = settled.residual.size * (settled.excess / self.refine.settings.noise_inflation) ** 2
        return chi_squared + 2 * MIN_EVIDENCE * len(settled.freed)

    def _settle(self, signal: Array, x: Array) -> _Settled:
        """Fit, and again for as long as the outliers or the size of the noise change."""
        refine, freed, assumed = self.refine, list[int](), 1.0
        for remaining in reversed(range(ROUNDS)):
            prior = refine.prior_with(freed) if freed else refine.prior
            weight = 1 / (self.noise * (assumed * refine.settings.noise_inflation))
            found = fit(self.model, signal, weight, x, prior, STEPS, TOLERANCE)
            x, residual = found.x, found.residual.reshape(signal.shape) / weight
            excess = math.sqrt(np.square(residual / self.noise).mean())
            jumps, covariance = self._jumps(found, prior, trust=min(1, assumed / excess) ** 2)
            likeliest = jumps.likeliest()
            needed = excess if excess > ASTRAY else 1
            is_settled = set(likeliest) == set(freed) and 1 / ASTRAY < needed / assumed < ASTRAY
            is_hopeless = remaining < ROUNDS - 1 and residual.std() > refine.settings.max_residual
            if is_settled or is_hopeless or not remaining:
                break
            freed, assumed = likeliest, needed
        freed.sort(key=partial(jumps.evidence_for, among=list(freed)), reverse=True)
        return _Settled(found, residual, excess, freed, jumps, covariance)

    def _jumps(self, found: Fit, used: Prior, trust: float) -> tuple[Jumps, Array]:
        """Take the spectrum's share out of the fit's posterior, and put it under the plain prior."""
        precision, layers = self.refine.prior.precision, self.refine.layers
        covariance = invert(trust * (found.precision - used.precision) + precision)
        response = precision[:layers] @ covariance
        pull = trust * response @ (found.precision @ (found.x - used.mean))
        return Jumps(pull, precision[:layers, :layers] - response @ precision[:, :layers]), covariance

    def _estimate(self, settled: _Settled) -> Estimate:
        refine, layers, settings = self.refine, self.refine.layers, self.refine.settings
        found, freed, jumps = settled.fit, settled.freed, settled.jumps
        covariance = invert(found.precision) if freed else settled.covariance
        sigma_nm = np.sqrt(covariance.diagonal()[:layers])
        estimate = Estimate(found.x[:layers], sigma_nm, sigma_nm, settled.residual)
        if settings.references:
            estimate.misfit = settled.excess / UNEXPLAINED
        if estimate.misfit > 1:
            estimate.objection = (
                f"the model does not explain the spectrum: the residual is {settled.excess:.1f} times the "
                "references'. Is it another stack, or has the process or the instrument changed?"
            )
        elif jumps.information.diagonal().min() < BLIND_NM**-2 or 2 * settled.residual.size < layers:
            blind = settings.unknown_layers[jumps.information.diagonal().argmin()] + 1
            estimate.objection = (
                f"the reading does not determine layer {blind}: measure more wavelengths, "
                "or hold the layer if no light reaches it"
            )
        is_large = np.abs(jumps.sizes_nm(freed)) >= settings.outlier_nm
        estimate.outliers = list(compress(freed, is_large))
        evidence = [jumps.evidence_for(layer, freed) for layer in estimate.outliers]
        closest = max(evidence, default=float(jumps.evidence([]).max()))
        estimate.doubt = math.exp(-abs(closest - MIN_EVIDENCE) / (MIN_EVIDENCE / 3))
        if not freed and (suspect := jumps.suspect()) is not None:
            estimate.oddity = (
                f"layer {settings.unknown_layers[suspect] + 1} may be off by "
                f"{jumps.sizes_nm([suspect])[0]:+.1f} nm, and the spectrum sees it too faintly to be sure"
            )
        self._check_roughness(settled, estimate)
        refine.usual.check(found.x, estimate)
        named = [] if estimate.objection else evidence[: len(estimate.outliers)]
        estimate.findings = {"outlier_evidence": [round(value, 1) for value in named]}
        return estimate

    def _check_roughness(self, settled: _Settled, estimate: Estimate) -> None:
        """Many layers that each stray a little make no outlier, and move no average."""
        prior, sigmas = self.refine.prior, self.refine.settings.usual_sigmas
        away = settled.fit.x - prior.mean
        distance = away @ prior.precision @ away
        measured = len(away) - np.vdot(prior.precision, settled.covariance)  # its expected value
        if distance > ROUGH * measured + sigmas**2:
            estimate.oddity = (
                f"the stack is far outside {self.refine.usual.source} spread: its layers vary "
                f"{math.sqrt(distance / measured):.1f} times as much as usual"
            )
