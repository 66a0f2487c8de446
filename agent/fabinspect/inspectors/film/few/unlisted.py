"""A rival to the recipe's stack: the same with a thin layer on top, and one on the substrate.

To first order, any thin layer at a boundary acts as some thickness, of either sign, of any other
(Drude, Ann. Phys. 272, 532, 1889), so one index stands for all.
"""

from dataclasses import replace

import numpy as np

from fabinspect.arrays import Array
from fabinspect.inspectors.film.estimate import Estimate
from fabinspect.inspectors.film.few.noise import Solution
from fabinspect.inspectors.film.fit import Prior, fit, invert
from fabinspect.inspectors.film.light.optics import Grid, Optics
from fabinspect.inspectors.film.light.stack import Stack

CONTRAST = 0.55  # in n, over the layer beside it: that of nitride on oxide
SIGMA_NM = 5.0
CONSTANTS = 5.0  # times their usual uncertainty, so that a wrong index is not taken for a layer
CAUCHY_NM = 400  # at which a film's dispersion is as uncertain as the level of its index
STEPS, TOLERANCE = 4, 0.5
BETTER = 2 / 3  # of the residual, at most, for the rival to count
# Over part of their spectrum, real thermal oxides read as up to 0.55 nm on top and 3.1 nm at the silicon.
LEAST_NM = {"on top": 0.6, "on the substrate": 3.5}
LEAST_SIGMAS = 3


class Rival:
    def __init__(self, stack: Stack, grid: Grid, prior: Prior) -> None:
        layers = len(stack.unknown)
        stack = _with_dispersion(stack, len(prior.mean) - layers)
        materials, count = stack.materials, len(stack.index)
        sandwiched = replace(
            stack,
            index=np.vstack([stack.index, stack.index[materials[[0, -2]]].real + CONTRAST]),
            materials=np.array([count, *materials[:-1], count + 1, materials[-1]]),
            thickness_nm=np.pad(stack.thickness_nm, 1),
            unknown=np.array([0, len(materials), *stack.unknown + 1]),
            bias_nm=np.pad(stack.bias_nm, (2, 0)),
            imperfections=stack.imperfections.model_copy(update={"roughness_nm": 0, "interface_nm": 0}),
        )
        self.optics = Optics(sandwiched, grid)
        self.added = added = (len(LEAST_NM), layers + len(stack.terms) - len(prior.mean))
        sigma = np.pad(prior.precision.diagonal() ** -0.5, added, constant_values=(SIGMA_NM, CONSTANTS))
        self.prior = Prior.unbounded(np.pad(prior.mean, added), np.diag(sigma**-2))

    def check(self, signal: Array, best: Solution, estimate: Estimate) -> None:
        """A layer of lower index, such as roughness or a native oxide, only widens sigma."""
        start = np.pad(best.fit.x, self.added)
        found = fit(self.optics, signal, 1 / best.noise, start, self.prior, STEPS, TOLERANCE)
        if Solution.of(found, best.model_error).smooth_rms > BETTER * best.smooth_rms:
            return
        thickness_nm = found.x[len(LEAST_NM) :][: len(estimate.thickness_nm)]
        estimate.sigma_nm = np.maximum(estimate.sigma_nm, np.abs(thickness_nm - estimate.thickness_nm))
        sigmas_nm = np.sqrt(invert(found.precision).diagonal())
        for (where, least_nm), nm, sigma_nm in zip(LEAST_NM.items(), found.x, sigmas_nm, strict=False):
            if nm > max(least_nm, LEAST_SIGMAS * sigma_nm):
                estimate.objection = estimate.objection or (
                    f"the spectrum shows a layer {where} that the recipe does not list, like {nm:.1f} nm "
                    f"with an index {CONTRAST} above the film's. Is it another stack?"
                )


def _with_dispersion(stack: Stack, fitted_terms: int) -> Stack:
    """Each held film may also differ in Cauchy's second term, which would look much like a layer."""
    held = fitted_terms + np.flatnonzero(stack.term_materials[fitted_terms:] != stack.materials[-1])
    return replace(
        stack,
        terms=np.vstack([stack.terms, stack.terms[held] * (CAUCHY_NM / stack.table_nm) ** 2]),
        term_materials=np.r_[stack.term_materials, stack.term_materials[held]],
    )
