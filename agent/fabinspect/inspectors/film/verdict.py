"""From an estimate to a verdict."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from fabinspect.arrays import Array
from fabinspect.inspection import Measure, Outcome, Verdict
from fabinspect.inspectors.film.estimate import Estimate
from fabinspect.inspectors.film.settings import Settings

DECIMALS = 4
MAX_NAMED = 3  # layers in one reason
MAX_CHARTED = 4  # layers with a chart each; more are charted by material
# A thickness that the reading leaves less sure than both of these is not a measurement.
UNSURE_NM, UNSURE_SHARE = 3.0, 0.05

Why = tuple[str, str]  # a cause and a reason


class Judge:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.unknown = np.array(settings.unknown_layers)
        self.layers = [settings.layers[i] for i in self.unknown]
        self.design_nm = np.array([layer.thickness_nm for layer in settings.layers])
        self.limits_nm = {i: layer.limits_nm for i, layer in enumerate(self.layers) if layer.limits_nm}
        self.max_sigma_nm = {
            i: layer.max_sigma_nm for i, layer in enumerate(self.layers) if layer.max_sigma_nm
        }
        self.range_nm = np.array([layer.range_nm for layer in self.layers]).T
        names = np.array([layer.material for layer in self.layers])
        self.means = {
            f"mean_{name}_nm": (names == name) / (names == name).sum() for name in dict.fromkeys(names)
        }

    def __call__(self, estimate: Estimate, evidence: Callable[[bool], dict[str, Any]]) -> Outcome:
        """`evidence` is told whether the film passes."""
        flat = estimate.residual.ravel()
        residual = math.sqrt(flat @ flat / len(flat))
        thickness_nm, sigma_nm = self.design_nm.copy(), np.zeros(len(self.design_nm))
        thickness_nm[self.unknown], sigma_nm[self.unknown] = estimate.thickness_nm, estimate.sigma_nm
        objection = self._objection(estimate, residual)
        findings = {
            "thickness_nm": thickness_nm.round(DECIMALS).tolist(),
            "sigma_nm": sigma_nm.round(DECIMALS).tolist(),
            "outlier_layers": [] if objection else [self._number(i) for i in estimate.outliers],
            "residual": round(residual, 6),
            **estimate.findings,
        }
        failure = None if objection else self._failure(estimate)
        doubt = objection or (None if failure else self._doubt(estimate))
        cause, reason = failure or doubt or (None, None)
        return Outcome(
            Verdict.FAIL if failure else Verdict.REVIEW if doubt else Verdict.PASS,
            reason,
            cause,
            findings,
            measures={} if objection else self._measures(estimate.thickness_nm, findings),
            misfit=max(residual / self.settings.max_residual, estimate.misfit),
            doubt=1.0 if doubt else max(estimate.doubt, self._nearness_to_limits(estimate)),
            evidence=evidence(cause is None),
        )

    def _objection(self, estimate: Estimate, residual: float) -> Why | None:
        """Why the thicknesses mean nothing."""
        if residual > self.settings.max_residual:
            return "misfit", (
                f"the model does not explain the spectrum: the residual is {residual:.3f} rms, above the "
                f"limit of {self.settings.max_residual:.3g}. Is it another stack, or outside range_nm?"
            )
        if estimate.objection:
            return "misfit", estimate.objection
        allowed_nm = np.maximum(UNSURE_NM, UNSURE_SHARE * estimate.thickness_nm)
        if np.count_nonzero(unsure := ~(estimate.scatter_nm < allowed_nm)):
            return "misfit", self._undetermined(np.flatnonzero(unsure).tolist(), estimate)
        return None

    def _failure(self, estimate: Estimate) -> Why | None:
        if estimate.outliers:
            named = [
                f"{self._describe(i, estimate)}, designed as {self.layers[i].thickness_nm:g}"
                for i in estimate.outliers
            ]
            return "outlier", f"outlier: {_some_of(named)}"
        breaches = [
            f"{self._describe(i, estimate)}, outside its limits of {low:g} to {high:g} nm"
            for i, (low, high) in self.limits_nm.items()
            if not low <= estimate.thickness_nm[i] <= high
        ]
        return ("thickness", _some_of(breaches)) if breaches else None

    def _doubt(self, estimate: Estimate) -> Why | None:
        """Why thicknesses that break no limit still cannot pass."""
        if estimate.oddity:
            return "unusual", estimate.oddity
        unsure = {i for i, (low, high) in self.limits_nm.items() if 2 * estimate.scatter_nm[i] > high - low}
        unsure |= {i for i, most in self.max_sigma_nm.items() if estimate.sigma_nm[i] > most}
        if unsure:
            return "misfit", self._undetermined(sorted(unsure), estimate)
        (low, high), thickness_nm = self.range_nm, estimate.thickness_nm
        if np.count_nonzero(
            strays := np.maximum(low - thickness_nm, thickness_nm - high) > 3 * estimate.sigma_nm
        ):
            named = [
                f"{self._describe(i, estimate)}, outside its range of {low[i]:g} to {high[i]:g} nm"
                for i in np.flatnonzero(strays).tolist()
            ]
            return "unusual", _some_of(named)
        return None

    def _undetermined(self, layers: list[int], estimate: Estimate) -> str:
        named = [self._describe(i, estimate) for i in layers]
        return f"the reading does not determine the thickness: {_some_of(named)}"

    def _nearness_to_limits(self, estimate: Estimate) -> float:
        """Twice the chance that the truth is on the other side of the nearest limit."""
        sigmas = [
            abs(estimate.thickness_nm[i] - limit) / estimate.sigma_nm[i]
            for i, limits in self.limits_nm.items()
            for limit in limits
        ]
        return math.erfc(min(sigmas, default=math.inf) / math.sqrt(2))

    def _measures(self, thickness_nm: Array, findings: dict[str, Any]) -> dict[str, Measure]:
        if len(self.layers) > MAX_CHARTED:
            means = {name: Measure(float(share @ thickness_nm)) for name, share in self.means.items()}
            total = Measure(sum(findings["thickness_nm"]))
            return {"total_nm": total, **dict(list(means.items())[:MAX_CHARTED])}
        return {
            f"layer_{self._number(i)}_nm" if len(self.layers) > 1 else "thickness_nm": Measure(
                findings["thickness_nm"][self.unknown[i]], *(layer.limits_nm or ())
            )
            for i, layer in enumerate(self.layers)
        }

    def _number(self, i: int) -> int:
        return int(self.unknown[i]) + 1

    def _describe(self, i: int, estimate: Estimate) -> str:
        return (
            f"layer {self._number(i)} ({self.layers[i].material}) is "
            f"{estimate.thickness_nm[i]:.2f} +- {estimate.sigma_nm[i]:.2f} nm"
        )


def _some_of(texts: list[str]) -> str:
    more = f"; and {len(texts) - MAX_NAMED} more" if len(texts) > MAX_NAMED else ""
    return "; ".join(texts[:MAX_NAMED]) + more
