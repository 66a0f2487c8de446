"""From a settled fit of many layers to an estimate, with every reason not to trust it."""

import math
import statistics
from collections.abc import Mapping
from itertools import compress
from typing import NamedTuple

import numpy as np

from fabinspect.arrays import Array
from fabinspect.inspectors.film.estimate import Estimate
from fabinspect.inspectors.film.fit import Fit, Prior, invert
from fabinspect.inspectors.film.light.stack import Stack
from fabinspect.inspectors.film.many.outliers import MIN_EVIDENCE, Jumps
from fabinspect.inspectors.film.settings import Settings
from fabinspect.inspectors.film.usual import Usual

UNEXPLAINED = 3.0  # times the references' residual
UNEXPLAINED_SHARE = 1 / 3  # of max_residual, where there are no references
BLIND_NM = 2.0  # a reading that tells a layer's jump no better than this does not measure that layer
ROUGH = 3.0  # times the usual distance from the prior's mean, squared
REPEATED = 1.4  # a layer within this factor of its material's median thickness is part of the period
LEAST_GRADIENT = 0.01  # of the period, from mid-stack to either end


class Settled(NamedTuple):
    fit: Fit
    prior: Prior  # that it used
    residual: Array
    excess: float  # the residual as a multiple of the expected noise
    freed: list[int]  # the layers that were let jump, likeliest first
    jumps: Jumps

    @property
    def shared_rms(self) -> float:
        """The part of the residual that neighbouring rows share, which a noisier lamp does not add to."""
        residual = self.residual.ravel()
        return math.sqrt(max(0, residual[1:] @ residual[:-1] / len(residual)))


class Appraiser:
    def __init__(self, settings: Settings, arrays: Mapping[str, Array], stack: Stack, prior: Prior) -> None:
        self.settings, self.prior = settings, prior
        self.usual = Usual(settings, arrays)
        self.numbers = stack.unknown + 1
        self.gradient_nm = _period_gradient(stack)

    def __call__(self, settled: Settled) -> Estimate:
        found, freed, jumps, layers = settled.fit, settled.freed, settled.jumps, len(self.numbers)
        covariance = invert(found.precision)
        sigma_nm = np.sqrt(covariance.diagonal()[:layers])
        estimate = Estimate(found.x[:layers], sigma_nm, sigma_nm, settled.residual)
        if self.settings.references:
            estimate.misfit = settled.excess / UNEXPLAINED
        else:
            estimate.misfit = settled.shared_rms / (UNEXPLAINED_SHARE * self.settings.max_residual)
        estimate.objection = self._unexplained(settled) if estimate.misfit > 1 else self._blindness(settled)
        estimate.oddity = (
            self._gradient(jumps) or self._roughness(settled, covariance) or self._suspect(jumps)
        )
        estimate.outliers = list(compress(freed, np.abs(jumps.sizes_nm(freed)) >= self.settings.outlier_nm))
        evidence = [jumps.evidence_for(layer, freed) for layer in estimate.outliers]
        closest = max(evidence, default=float(jumps.evidence([]).max()))
        estimate.doubt = math.exp(-abs(closest - MIN_EVIDENCE) / (MIN_EVIDENCE / 3))
        self.usual.check(found.x, estimate)
        named = [] if estimate.objection else evidence[: len(estimate.outliers)]
        estimate.findings = {"outlier_evidence": [round(value, 1) for value in named]}
        return estimate

    def _unexplained(self, settled: Settled) -> str:
        expected = "the references'" if self.settings.references else "the expected noise"
        return (
            f"the model does not explain the spectrum: the residual is {settled.excess:.1f} times "
            f"{expected}. Is it another stack, or has the process or the instrument changed?"
        )

    def _blindness(self, settled: Settled) -> str | None:
        information = settled.jumps.information.diagonal()
        if information.min() >= BLIND_NM**-2 and 2 * settled.residual.size >= len(information):
            return None
        return (
            f"the reading does not determine layer {self.numbers[information.argmin()]}: measure more "
            "wavelengths, or hold the layer if no light reaches it"
        )

    def _suspect(self, jumps: Jumps) -> str | None:
        if (layer := jumps.suspect(self.settings.outlier_nm)) is None:
            return None
        return (
            f"layer {self.numbers[layer]} may be off by {jumps.sizes_nm([layer])[0]:+.1f} nm, and the "
            "spectrum sees it too faintly to be sure"
        )

    def _gradient(self, jumps: Jumps) -> str | None:
        """Light sees it so faintly that the prior keeps it out of the thicknesses, and of their averages."""
        pull, information = jumps.along(self.gradient_nm)
        if abs(pull) <= max(
            self.settings.usual_sigmas * math.sqrt(information), LEAST_GRADIENT * information
        ):
            return None
        return (
            f"the stack is far outside {self.usual.source} spread: its period changes by "
            f"{2 * pull / information:+.0%} or more from the top to the bottom"
        )

    def _roughness(self, settled: Settled, covariance: Array) -> str | None:
        """Many layers that each stray a little make no outlier, and move no average."""
        away = settled.fit.x - self.prior.mean
        distance = away @ self.prior.precision @ away
        expected = len(away) - np.vdot(settled.prior.precision, covariance)
        if distance <= ROUGH * expected + self.settings.usual_sigmas**2:
            return None
        return (
            f"the stack is far outside {self.usual.source} spread: its layers vary "
            f"{math.sqrt(distance / expected):.1f} times as much as usual"
        )


def _period_gradient(stack: Stack) -> Array:
    """The repeated layers, from 100 % thinner at the top to as much thicker at the bottom."""
    thickness_nm, materials = stack.thickness_nm[stack.unknown], stack.materials[stack.unknown]
    median_nm = np.array([statistics.median_low(thickness_nm[materials == m].tolist()) for m in materials])
    repeated_nm = thickness_nm * (
        (thickness_nm < REPEATED * median_nm) & (median_nm < REPEATED * thickness_nm)
    )
    middle_nm = repeated_nm.cumsum() - repeated_nm / 2
    gradient_nm: Array = repeated_nm * (2 * middle_nm / (repeated_nm.sum() or 1) - 1)
    return gradient_nm
